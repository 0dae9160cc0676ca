"""Long recordings are recognised in pieces, since models are trained on utterances and lattices grow with length."""

from pathlib import Path
from typing import TYPE_CHECKING

from steps_py.jobs.launcher import Jobs
from steps_py.jobs.step import Output, open_step
from steps_py.jobs.task import call
from steps_py.kaldi.datadir import DataDir
from steps_py.kaldi.sources import Source, read_sources
from steps_py.kaldi.split import even_parts
from steps_py.kaldi.tables import Table, format_seconds

if TYPE_CHECKING:
    from steps_py.kaldi.utterance_audio import UtteranceAudio

_LONGEST_WHOLE_SECONDS = 20
_SHORTEST, _LONGEST, _PAUSE = 100, 600, 30  # in frames of 10 ms
_FRAMES_AT_ONCE = 6000

Pieces = dict[str, dict[str, float]]  # for each utterance: its pieces' ids, and the seconds at which they start


def find_pieces(data: DataDir, channel: int | None, work: Path, jobs: Jobs) -> Pieces:
    with open_step("cut", Output(work, "none"), {}, {}, jobs) as step:
        assert step
        parts = even_parts(read_sources(data), jobs.nj)
        results = step.run("cut", [call(find_cuts, list(part), channel) for part in parts])
    # No character sorts before the mark, so the pieces keep their utterance's place.
    return {
        key: {f"{key}!{number:06d}" if cuts else key: start for number, start in enumerate([0.0, *cuts])}
        for done in results
        for key, cuts in done.value.items()
    }


def find_cuts(folder: Path, sources: list[Source], channel: int | None) -> dict[str, list[float]]:
    from steps_py.kaldi.utterance_audio import map_utterances

    return dict(map_utterances(sources, lambda _, audio: (audio.source.utterance, _cuts(audio, channel))))


def _cuts(audio: "UtteranceAudio", channel: int | None) -> list[float]:
    import numpy as np

    from steps_py.algorithms.pauses import quiet_cuts

    if audio.length <= _LONGEST_WHOLE_SECONDS * audio.rate:
        return []
    hop, energies = audio.rate // 100, []
    end = audio.length // hop * hop
    for first in range(0, end, _FRAMES_AT_ONCE * hop):
        samples = audio.read(first, min(first + _FRAMES_AT_ONCE * hop, end))[audio.channel(channel)]
        energies.append(samples.reshape(-1, hop).var(axis=1))
    return [cut * hop / audio.rate for cut in quiet_cuts(np.concatenate(energies), _SHORTEST, _LONGEST, _PAUSE)]


def tables_of_pieces(data: DataDir, pieces: Pieces) -> dict[str, Table]:
    segments: Table = {}
    for key, starts in pieces.items():
        recording, first, last, *channel = (data["segments"][key] if "segments" in data else f"{key} 0 -1").split()
        borders = [*(format_seconds(float(first) + start) for start in starts.values()), last]
        segments |= {piece: " ".join([recording, *borders[n : n + 2], *channel]) for n, piece in enumerate(starts)}
    speakers = {piece: data.utt2spk[key] for key, starts in pieces.items() for piece in starts}
    return {"wav.scp": data["wav.scp"], "segments": segments, "utt2spk": speakers}
