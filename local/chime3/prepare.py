"""Data and dict directories from CHiME-3 or the CHiME-4 package, under Kaldi's names and ids.

For each SET such as dt05_real that is there, writes OUT/SET_noisy (channel 5), OUT/SET_array (all channels) and, with
--enhanced, OUT/SET_own. Also OUT/tr05_orig_clean, OUT/backgrounds, OUT/dict, the link OUT/lm, and the list OUT/sets.
"""

import argparse
import shlex
from dataclasses import dataclass
from pathlib import Path

import soundfile

from local.chime3.corpus import (
    EXPECTED_UTTERANCES,
    HEADSET,
    LANGUAGE_MODEL,
    RATE,
    SINGLE_CHANNEL,
    TABLET_CHANNELS,
    Channels,
    ChimeCorpus,
    EmbeddedSpan,
    find_audio,
    find_set,
    in_any_case,
)
from local.common.wsj_text import NOISE, SILENCE_PHONES, normalise, pronounce
from steps_py.cli.main import run_with_plain_errors
from steps_py.console import print_table, say, warn
from steps_py.errors import UserError, require, some
from steps_py.files import format_lines
from steps_py.jobs.step import publish_files
from steps_py.kaldi.arpa import arpa_vocabulary
from steps_py.kaldi.audio import open_ended_wav_header
from steps_py.kaldi.datadir import format_data_dir
from steps_py.kaldi.dictionary import write_dictionary
from steps_py.kaldi.tables import Table, format_seconds
from steps_py.steps.data.output import publish_tables

# The single channel, then its nearest neighbours. Channel 2 faces backwards.
PREFERRED_CHANNELS = (SINGLE_CHANNEL, 4, 6, 1, 3, 2, HEADSET)
HEADER_FILE = "header.wav"


@dataclass(frozen=True)
class ChimeSet:
    """The utterances of a set that have both audio and a transcript, by base name."""

    name: str
    audio: dict[str, Channels]
    texts: Table

    def key(self, base: str, channel: int | None = None) -> str:
        """Kaldi's utterance id, such as F01_050C0101_PED.CH5_REAL."""
        kind = self.name.split("_")[1].upper()
        if channel is None:
            return f"{base}_{kind}"
        return f"{base}.CH{channel}_{kind}"

    def write(self, out: Path, base_of: dict[str, str], audio_tables: dict[str, Table]) -> None:
        """`base_of` has the base name of each utterance id."""
        tables = {
            **audio_tables,
            "text": {key: self.texts[base] for key, base in base_of.items()},
            "utt2spk": {key: base.split("_")[0] for key, base in base_of.items()},
            "utt2env": {key: base.split("_")[-1] for key, base in base_of.items()},
        }
        publish_data_dir(tables, out)

    def missing_channels(self) -> str:
        gaps = []
        for channel in TABLET_CHANNELS:
            lacking = [base for base, files in self.audio.items() if channel not in files]
            if lacking:
                gaps.append(f"CH{channel} in {len(lacking)}")
        return ", ".join(gaps)


def publish_data_dir(tables: dict[str, Table], out: Path) -> None:
    publish_tables("chime3_prepare", format_data_dir(tables), out, sources=lambda: [])


def read_set(corpus: ChimeCorpus, name: str) -> ChimeSet:
    found = {}
    for base, files in corpus.isolated(name).items():
        is_base_name = base.count("_") == 2
        if is_base_name and any(channel != HEADSET for channel in files):
            found[base] = files
    texts = {}
    for base, transcript in corpus.transcripts(name, sorted(found)).items():
        words = normalise(transcript)
        if not name.startswith("tr"):  # noises are trained on, but not scored
            words = [word for word in words if word != NOISE]
        texts[base] = " ".join(words)
    if untranscribed := sorted(found.keys() - texts.keys()):
        warn(f"{name}: no transcript for {some(untranscribed)}, which are left out")
    return ChimeSet(name, {base: found[base] for base in texts}, texts)


def preferred_file(files: Channels) -> str:
    return next(files[channel] for channel in PREFERRED_CHANNELS if channel in files)


def with_all_channels(files: Channels, header: Path) -> Channels:
    """A missing channel is silence, which the beamformers leave out as a failed microphone."""
    if files.keys() >= set(TABLET_CHANNELS):
        return files
    size = 2 * soundfile.info(preferred_file(files)).frames
    silence = f"head -c {size} /dev/zero | cat {shlex.quote(str(header))} - |"
    return {channel: files.get(channel, silence) for channel in TABLET_CHANNELS}


def write_single_channel(chime_set: ChimeSet, out: Path) -> None:
    base_of = {chime_set.key(base, SINGLE_CHANNEL): base for base in chime_set.audio}
    files = {key: preferred_file(chime_set.audio[base]) for key, base in base_of.items()}
    chime_set.write(out / f"{chime_set.name}_noisy", base_of, {"wav.scp": files})


def is_embedded(chime_set: ChimeSet, spans: dict[str, EmbeddedSpan], recordings: dict[str, Channels]) -> bool:
    """Whether the recordings of whole sessions have every channel of every utterance."""
    for base, files in chime_set.audio.items():
        if base not in spans:
            return False
        session_files = recordings.get(spans[base].recording, {})
        if any(channel not in session_files for channel in files if channel != HEADSET):
            return False
    return True


def embedded_tables(
    chime_set: ChimeSet, spans: dict[str, EmbeddedSpan], recordings: dict[str, Channels], header: Path
) -> dict[str, Table]:
    wav_scp = {}
    for recording in {spans[base].recording for base in chime_set.audio}:
        files = with_all_channels(recordings[recording], header)
        for channel in TABLET_CHANNELS:
            wav_scp[f"{recording}.CH{channel}"] = files[channel]
    segments = {}
    for base in chime_set.audio:
        span = spans[base]
        start = format_seconds(round(span.start * RATE) / RATE)
        end = format_seconds(round(span.end * RATE) / RATE)
        for channel in TABLET_CHANNELS:
            segments[chime_set.key(base, channel)] = f"{span.recording}.CH{channel} {start} {end}"
    return {"segments": segments, "wav.scp": wav_scp}


def isolated_tables(chime_set: ChimeSet, header: Path) -> dict[str, Table]:
    wav_scp = {}
    for base, present in chime_set.audio.items():
        files = with_all_channels(present, header)
        for channel in TABLET_CHANNELS:
            wav_scp[chime_set.key(base, channel)] = files[channel]
    return {"wav.scp": wav_scp}


def write_array(corpus: ChimeCorpus, chime_set: ChimeSet, out: Path) -> str:
    """Real speech is read from the embedded recordings if they are all there, for the noise before each utterance.

    Returns which of the corpus's folders it is read from.
    """
    header = out.absolute() / HEADER_FILE
    spans = {}
    if chime_set.name.endswith("real") and corpus.has_all_channels(chime_set.name):
        spans = corpus.spans(chime_set.name)
    recordings = find_audio(in_any_case(corpus.audio, "embedded"))
    if is_embedded(chime_set, spans, recordings):
        tables = embedded_tables(chime_set, spans, recordings, header)
    else:
        tables = isolated_tables(chime_set, header)
    base_of = {}
    for base in chime_set.audio:
        for channel in TABLET_CHANNELS:
            base_of[chime_set.key(base, channel)] = base
    chime_set.write(out / f"{chime_set.name}_array", base_of, tables)
    return "embedded" if "segments" in tables else "isolated"


def write_enhanced(enhanced: Path, chime_set: ChimeSet, out: Path) -> None:
    """The user's own enhancement. It must have the dev sets, which choose the weights."""
    name = chime_set.name
    audio = find_set(enhanced, name)
    if not audio:
        if name.startswith("dt"):
            raise UserError(f"{enhanced} has no files such as {name.replace('_', '_bus_')}/F01_050C0101_BUS.wav.")
        return
    if missing := sorted(chime_set.audio.keys() - audio.keys()):
        raise UserError(f"{enhanced} has {name}, but lacks {some(missing)}. A part of a set would give a wrong WER.")
    base_of = {chime_set.key(base): base for base in chime_set.audio}
    wav_scp = {}
    for key, base in base_of.items():
        files = audio[base]
        wav_scp[key] = files.get(SINGLE_CHANNEL, files[min(files)])
    chime_set.write(out / f"{name}_own", base_of, {"wav.scp": wav_scp})


def write_sets(corpus: ChimeCorpus, enhanced: Path | None, out: Path) -> list[ChimeSet]:
    """Returns those that this copy of the corpus has."""
    present = []
    rows = []
    for name, expected in EXPECTED_UTTERANCES.items():
        chime_set = read_set(corpus, name)
        array_source = ""
        if chime_set.audio:
            present.append(chime_set)
            write_single_channel(chime_set, out)
            array_source = write_array(corpus, chime_set, out)
            if enhanced:
                write_enhanced(enhanced, chime_set, out)
        rows.append([name, str(len(chime_set.audio)), str(expected), array_source, chime_set.missing_channels()])
    print_table(["set", "utterances", "expected", "array read from", "missing channels"], rows)
    for part in ("tr05", "dt05"):
        if not any(chime_set.name.startswith(part) for chime_set in present):
            raise UserError(f"{corpus.audio} has no transcribed {part} audio, which the recipe needs. Check --track.")
    return present


def write_clean_speech(corpus: ChimeCorpus, clean: Table, out: Path) -> None:
    """A WSJ id starts with the three characters of its speaker."""
    tables = {"wav.scp": clean, "utt2spk": {key: key[:3] for key in clean}}
    key_of = {f"{key[:3]}_{key}_ORG".upper(): key for key in clean}
    texts = corpus.transcripts("tr05_org", list(key_of))
    if len(texts) == len(clean):
        tables["text"] = {key_of[base]: " ".join(normalise(text)) for base, text in texts.items()}
    publish_data_dir(tables, out / "tr05_orig_clean")


def background_links(corpus: ChimeCorpus) -> dict[str, Path]:
    """One channel of each recording, in a folder for each environment."""
    links = {}
    for name, files in sorted(find_audio(in_any_case(corpus.audio, "backgrounds")).items()):
        environment = name.split("_")[-1]
        links[f"backgrounds/{environment}/{name}.wav"] = Path(preferred_file(files))
    return links


def vocabulary(lm: Path, sets: list[ChimeSet]) -> set[str]:
    """The words of the language model and of the training transcripts."""
    words = {word.upper() for word in arpa_vocabulary(lm)} - {"<S>", "</S>"}
    for chime_set in sets:
        if chime_set.name.startswith("tr"):
            for text in chime_set.texts.values():
                words.update(text.split())
    return words


def prepare(root: Path, out: Path, lm: Path | None, enhanced: Path | None, track: int) -> None:
    corpus = ChimeCorpus(root, track)
    lm = lm or in_any_case(corpus.data, LANGUAGE_MODEL)
    require(lm, "Without WSJ0, give a language model of your own with --lm.")
    publish_files("chime3_prepare", out, {HEADER_FILE: open_ended_wav_header(RATE)}, slot="header", correctable=False)
    sets = write_sets(corpus, enhanced, out)

    clean = corpus.clean_speech()
    if clean:
        write_clean_speech(corpus, clean, out)
    backgrounds = background_links(corpus)
    say(f"clean utterances: {len(clean)} of 7138; background recordings: {len(backgrounds)}")
    if not (clean and backgrounds):
        warn("without clean speech and backgrounds, the exemplar stages are skipped")

    write_dictionary(out / "dict", pronounce(vocabulary(lm, sets)), SILENCE_PHONES)
    set_list = format_lines([chime_set.name] for chime_set in sets)
    publish_files("chime3_prepare", out, {**backgrounds, "lm": lm.resolve(), "sets": set_list}, slot="chime3")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lm", type=Path, help="an ARPA file in place of WSJ0's")
    parser.add_argument("--enhanced", type=Path, help="laid out as the corpus's data/audio/16kHz/enhanced")
    parser.add_argument("--track", type=int, choices=(1, 2, 6), default=6)
    parser.add_argument("root", type=Path)
    parser.add_argument("out", type=Path)
    args = parser.parse_args()
    prepare(args.root, args.out, args.lm, args.enhanced, args.track)


if __name__ == "__main__":
    run_with_plain_errors(main)
