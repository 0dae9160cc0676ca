"""The tasks that write the training data as flat files, which can be read a piece at a time."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np

from steps_py.algorithms.arrays import Integers
from steps_py.algorithms.nnet.segments import ENTRY, LOOP, START, durations
from steps_py.errors import UserError
from steps_py.files import to_json, write_atomically
from steps_py.kaldi.audio import resample, to_pcm
from steps_py.kaldi.binary import read_matrices
from steps_py.kaldi.lang import Lang
from steps_py.kaldi.sources import Source
from steps_py.kaldi.transitions import Transitions, read_alignments, read_transitions
from steps_py.kaldi.utterance_audio import UtteranceAudio, map_utterances

INDEX = "index.json"
AUDIO = "audio"  # 16-bit samples
SEGMENTS = "segments"  # rows of 32-bit integers


@dataclass(frozen=True, slots=True)
class StoredUtterance:
    frames: int
    features_at: int  # bytes into the shard's archive
    audio_at: int  # samples into AUDIO
    samples: int


@dataclass(frozen=True)
class FeatureSums:
    frames: int
    totals: list[float]
    squares: list[float]


@dataclass(frozen=True)
class TargetIndex:
    spans: dict[str, tuple[int, int]]  # each utterance's first row in SEGMENTS, and how many it has
    successions: list[tuple[int, int, int, int]]  # entry pdf, loop pdf, the next entry pdf, count
    frames: list[tuple[int, int, int, int]]  # entry pdf, loop pdf, visits, frames


@dataclass(frozen=True)
class ShardFiles:
    features: Path
    inputs: Path  # the folder of store_inputs
    targets: Path  # the folder of store_targets


def store_inputs(
    folder: Path, features: Path, centred: bool, sources: list[Source], rate: int, channel: int | None
) -> FeatureSums:
    """Index the features, and copy the audio of any `sources` into one file."""
    audio_spans = _store_audio(folder / AUDIO, sources, rate, channel)
    index = {}
    totals = np.zeros(1)
    squares = np.zeros(1)
    with features.open("rb") as archive:
        for key, frames in read_matrices(archive):
            if not np.isfinite(frames).all():
                raise UserError(f"the features of {key} are not finite. Make them again, or drop the utterance.")
            audio_at, samples = audio_spans.get(key, (0, 0))
            index[key] = StoredUtterance(len(frames), archive.tell() - frames.nbytes, audio_at, samples)
            values = frames.astype(float)
            if centred:
                values -= frames.mean(axis=0)
            totals = totals + values.sum(axis=0)
            squares = squares + np.square(values).sum(axis=0)
    write_atomically(folder / INDEX, to_json(index))
    return FeatureSums(sum(stored.frames for stored in index.values()), totals.tolist(), squares.tolist())


def _store_audio(path: Path, sources: list[Source], rate: int, channel: int | None) -> dict[str, tuple[int, int]]:
    """Returns each utterance's first sample in the file, and how many it has."""
    spans: dict[str, tuple[int, int]] = {}
    with path.open("wb") as file:

        def copy(position: int, audio: UtteranceAudio) -> None:
            samples = resample(audio.read(0, audio.length)[audio.channel(channel)], audio.rate, rate)
            pcm = to_pcm(samples / max(1, np.abs(samples).max()))  # scaled down rather than clipped
            spans[audio.source.utterance] = (file.tell() // pcm.itemsize, len(pcm))
            file.write(pcm.tobytes())

        map_utterances(sources, copy)
    return spans


def store_targets(folder: Path, alignments: Path, model: Path, lang_dir: Path, subsampling: int) -> None:
    """Write the alignments as segments, and count what the priors and MMI need. `subsampling` is the alignments'."""
    lang = Lang(lang_dir)
    transitions = read_transitions(model, lang.file("phones.txt"))
    silences = [int(number) for number in lang.value("phones/silence.csl").split(":")]
    spans = {}
    rows_written = 0
    successions = Counter[tuple[int, int, int]]()
    visits = Counter[tuple[int, int]]()
    frames = Counter[tuple[int, int]]()
    with (folder / SEGMENTS).open("wb") as file:
        for key, alignment in read_alignments(alignments):
            segments = segments_of(alignment, transitions, silences)
            segments[:, START] *= subsampling
            file.write(segments.astype("<i4").tobytes())
            spans[key] = (rows_written, len(segments))
            rows_written += len(segments)

            states = list(zip(segments[:, ENTRY].tolist(), segments[:, LOOP].tolist(), strict=True))
            visits.update(states)
            successions.update((entry, loop, next_entry) for (entry, loop), (next_entry, _) in pairwise(states))
            lengths = durations(segments, subsampling * len(alignment)).tolist()
            for state, length in zip(states, lengths, strict=True):
                frames[state] += length
    succession_rows = [(*pdfs, count) for pdfs, count in successions.items()]
    state_rows = [(*state, count, frames[state]) for state, count in visits.items()]
    write_atomically(folder / INDEX, to_json(TargetIndex(spans, succession_rows, state_rows)))


def segments_of(alignment: Integers, transitions: Transitions, silences: Sequence[int]) -> Integers:
    """In Kaldi's alignments a state's forward transition comes first, and its self-loops follow."""
    starts = np.union1d(np.flatnonzero(~transitions.is_self_loop[alignment]), [0])
    ids = alignment[starts]
    phones = transitions.phone[ids]
    starts_phone = transitions.hmm_state[ids] == 0
    spoken_phones = np.append(phones[starts_phone], silences[0])  # silence follows the last one
    next_phones = spoken_phones[np.cumsum(starts_phone)]
    is_silence = np.isin(phones, silences)
    starts_speech_phone = starts_phone & ~is_silence
    entry_pdfs = transitions.forward_pdf[ids]
    loop_pdfs = transitions.loop_pdf[ids]
    return np.column_stack([starts, entry_pdfs, loop_pdfs, next_phones, starts_speech_phone, is_silence])
