"""Exemplar sources from noisy data alone: the speech of its cleanest utterances, and the pauses of all.

Writes the data directories OUT/speech and OUT/pauses.
"""

import argparse
from itertools import groupby
from pathlib import Path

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

Spans = list[tuple[float, float]]


def read_spans(alignments: Path, lang: Lang) -> dict[str, tuple[Spans, Spans]]:
    """Each utterance's speech and pauses, in seconds."""
    archives = numbered_files(alignments, "ali.{}.gz", "Give a GMM's alignments.")
    pause = lang.value("phones/optional_silence.csl")
    lines = query(
        "ali-to-phones", "--write-lengths", alignments / "final.mdl", f"ark:{gunzipped(*archives)}", "ark,t:-"
    )
    found = {}
    for key, _, phones in (line.partition(" ") for line in lines.splitlines()):
        found[key] = (Spans(), Spans())
        start = 0.0
        for is_pause, run in groupby(map(str.split, phones.split(";")), lambda phone: phone[0] == pause):
            end = start + _SHIFT * sum(int(frames) for _, frames in run)
            margin = is_pause * _MARGIN
            if end - start - 2 * margin >= _SHORTEST:
                found[key][is_pause].append((start + margin, end - margin))
            start = end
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


def split(data: Path, lang: Path, alignments: Path, out: Path) -> None:
    spans = read_spans(alignments, Lang(lang))
    sources = evenly_spaced([one for one in read_sources(DataDir(data)) if one.utterance in spans], _MOST_UTTERANCES)

    def pauses_over_speech(position: int, audio: UtteranceAudio) -> tuple[float, int]:
        samples = audio.read(0, audio.length)[audio.channel(None)]
        powers = []
        for own in spans[audio.source.utterance]:
            parts = [float(samples[round(start * audio.rate) : round(end * audio.rate)].var()) for start, end in own]
            powers.append(sum(parts) / len(parts) if parts else 1.0)
        return powers[1] / (powers[0] + 1e-20), position

    ranked = [sources[position] for _, position in sorted(visit_utterances(sources, pauses_over_speech)[0])]
    write_spans(
        out / "speech", [(one, spans[one.utterance][0]) for one in ranked[: round(_CLEANEST_SHARE * len(ranked)) + 1]]
    )
    write_spans(out / "pauses", [(one, spans[one.utterance][1]) for one in sources])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("data", "lang", "alignments", "out"):
        parser.add_argument(name, type=Path)
    split(**vars(parser.parse_args()))


if __name__ == "__main__":
    run_with_plain_errors(main)
