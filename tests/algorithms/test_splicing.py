from itertools import pairwise

import numpy as np
import pytest

from steps_py.algorithms.nnet import segments as columns
from steps_py.algorithms.nnet.splicing import cross_fade, walks


def utterance(rng):
    """Silence, a few of five states, and silence. A state's loop has the pdf after its entry's."""
    states = np.array([0, *rng.integers(1, 6, rng.integers(1, 9)), 0])
    durations = rng.integers(1, 9, len(states))
    segments = np.zeros((len(states), columns.COLUMNS), int)
    segments[:, columns.START], segments[:, columns.IS_SILENCE] = np.cumsum(durations) - durations, states == 0
    segments[:, columns.ENTRY], segments[:, columns.LOOP] = 2 * states, 2 * states + 1
    return segments, int(durations.sum())


@pytest.mark.parametrize("seed", range(10))
def test_walks_keep_each_frames_label_and_only_known_successions(seed):
    rng = np.random.default_rng(seed)
    alignments, lengths = zip(*(utterance(rng) for _ in range(8)), strict=True)
    known = {pair for one in alignments for pair in pairwise(one[:, columns.ENTRY])}
    found = list(walks(alignments, lengths, 0.5, 90, rng))
    assert [walk[0][:2] for walk in found] == [(n, 0) for n in range(8)] and max(map(len, found)) > 1
    for walk in found:
        frames = [span.frames for span in walk]
        joined = columns.join([columns.cut(alignments[n], first, first + size) for n, first, size in walk], frames)
        labels = [columns.frame_pdfs(alignments[n], lengths[n])[first : first + size] for n, first, size in walk]
        assert np.array_equal(columns.frame_pdfs(joined, sum(frames)), np.concatenate(labels))
        assert set(pairwise(joined[:, columns.ENTRY])) <= known and min(frames) > 0 and sum(frames) <= 90


def test_without_jumps_or_speech_an_utterance_stays_whole():
    rng = np.random.default_rng(0)
    segments, length = utterance(rng)
    assert list(walks([segments], [length], 0, 1000, rng)) == [[(0, 0, length)]]
    assert list(walks([segments[:1]], [3], 1, 1000, rng)) == [[(0, 0, 3)]]


def test_a_cross_fade_keeps_the_power_and_what_lies_outside_it():
    first, second = np.random.default_rng(0).standard_normal((2, 30000))
    joined = cross_fade([first, second], 20000)
    assert np.array_equal(joined[:10000], first[:10000]) and np.array_equal(joined[30000:], second[20000:])
    assert joined[15000:25000].var() == pytest.approx(1, abs=0.05)
