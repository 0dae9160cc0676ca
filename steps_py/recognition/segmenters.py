"""Long audio is recognised in pieces, since models are trained on utterances and lattices grow with length."""

from itertools import pairwise

import numpy as np

from steps_py.algorithms.pauses import quiet_cuts
from steps_py.kaldi.utterance_audio import UtteranceAudio

_LONGEST_WHOLE_SECONDS = 20
# In frames of 10 ms.
_SHORTEST_PIECE = 100
_LONGEST_PIECE = 600
_PAUSE = 30
_FRAMES_AT_ONCE = 6000


def cut_at_pauses(audio: UtteranceAudio, channel: int) -> list[tuple[int, int]]:
    """The first sample of each piece, and the one after its last."""
    if audio.length <= _LONGEST_WHOLE_SECONDS * audio.rate:
        return [(0, audio.length)]
    hop = audio.rate // 100
    end = audio.length // hop * hop
    energies = []
    for first in range(0, end, _FRAMES_AT_ONCE * hop):
        samples = audio.read(first, min(first + _FRAMES_AT_ONCE * hop, end))[channel]
        energies.append(samples.reshape(-1, hop).var(axis=1))
    cuts = quiet_cuts(np.concatenate(energies), _SHORTEST_PIECE, _LONGEST_PIECE, _PAUSE)
    return list(pairwise([0, *(cut * hop for cut in cuts), audio.length]))
