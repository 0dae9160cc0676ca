"""Exemplar sources from noisy data alone: the speech of its cleanest utterances, and the pauses of all.

Writes the data directories OUT/speech and OUT/pauses.
"""

import argparse
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

from steps_py.algorithms.arrays import Floats
from steps_py.cli.main import run_with_plain_errors
from steps_py.kaldi.datadir import DataDir, format_data_dir
from steps_py.kaldi.lang import Lang
from steps_py.kaldi.model_dir import numbered_files
from steps_py.kaldi.programs import gunzipped, query
from steps_py.kaldi.sources import Source, read_sources
from steps_py.kaldi.split import evenly_spaced
from steps_py.kaldi.tables import Table
from steps_py.kaldi.utterance_audio import UtteranceAudio, visit_utterances
from steps_py.steps.data.output import publish_tables

_SHIFT = 0.01
_SHORTEST = 0.2
_MARGIN = 0.03
_CLEANEST_SHARE = 0.5
_MOST_UTTERANCES = 4000

# Start and end, in seconds.
Spans = list[tuple[float, float]]


@dataclass
class SpeechAndPauses:
    speech: Spans = field(default_factory=list)
    pauses: Spans = field(default_factory=list)


def spans_of(phones_with_lengths: str, pause_phone: str) -> SpeechAndPauses:
    """From a line of ali-to-phones, such as "1 20 ; 7 9 ; 1 31"."""
    frames_of_phones = []
    for entry in phones_with_lengths.split(";"):
        phone, frames = entry.split()
        frames_of_phones.append((phone == pause_phone, int(frames)))

    found = SpeechAndPauses()
    start = 0.0
    for is_pause, run in groupby(frames_of_phones, key=lambda entry: entry[0]):
        end = start + _SHIFT * sum(frames for _, frames in run)
        # The edges of a pause may still hold speech.
        if is_pause and end - start - 2 * _MARGIN >= _SHORTEST:
            found.pauses.append((start + _MARGIN, end - _MARGIN))
        elif not is_pause and end - start >= _SHORTEST:
            found.speech.append((start, end))
        start = end
    return found


def read_spans(alignments: Path, lang: Lang) -> dict[str, SpeechAndPauses]:
    archives = numbered_files(alignments, "ali.{}.gz", "Give a GMM's alignments.")
    pause_phone = lang.value("phones/optional_silence.csl")
    lines = query(
        "ali-to-phones", "--write-lengths", alignments / "final.mdl", f"ark:{gunzipped(*archives)}", "ark,t:-"
    )
    found = {}
    for line in lines.splitlines():
        key, _, phones = line.partition(" ")
        found[key] = spans_of(phones, pause_phone)
    return found


def write_spans(out: Path, spans: list[tuple[Source, Spans]]) -> None:
    tables: dict[str, Table] = {"wav.scp": {}, "segments": {}, "utt2spk": {}}
    for source, own in spans:
        for number, (start, end) in enumerate(own):
            key = f"{source.utterance}-{number:04d}"
            channel = "" if source.channel is None else f" {source.channel}"
            tables["wav.scp"][source.utterance] = source.location
            tables["utt2spk"][key] = key
            tables["segments"][key] = f"{source.utterance} {source.start + start:.2f} {source.start + end:.2f}{channel}"
    publish_tables("split_by_alignment", format_data_dir(tables), out, list)


def mean_power(samples: Floats, rate: int, spans: Spans) -> float:
    if not spans:
        return 1.0
    powers = [float(samples[round(start * rate) : round(end * rate)].var()) for start, end in spans]
    return sum(powers) / len(powers)


def split(data: Path, lang: Path, alignments: Path, out: Path) -> None:
    spans = read_spans(alignments, Lang(lang))
    aligned = [source for source in read_sources(DataDir(data)) if source.utterance in spans]
    sources = evenly_spaced(aligned, _MOST_UTTERANCES)

    def noisiness(position: int, audio: UtteranceAudio) -> tuple[float, int]:
        samples = audio.read(0, audio.length)[audio.channel(None)]
        own = spans[audio.source.utterance]
        pause_power = mean_power(samples, audio.rate, own.pauses)
        speech_power = mean_power(samples, audio.rate, own.speech)
        return pause_power / (speech_power + 1e-20), position

    measured, _ = visit_utterances(sources, noisiness)
    cleanest_first = [sources[position] for _, position in sorted(measured)]
    cleanest = cleanest_first[: round(_CLEANEST_SHARE * len(cleanest_first)) + 1]
    write_spans(out / "speech", [(source, spans[source.utterance].speech) for source in cleanest])
    write_spans(out / "pauses", [(source, spans[source.utterance].pauses) for source in sources])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("data", "lang", "alignments", "out"):
        parser.add_argument(name, type=Path)
    split(**vars(parser.parse_args()))


if __name__ == "__main__":
    run_with_plain_errors(main)
