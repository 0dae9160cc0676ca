"""Data and dict directories from CHiME-3 or the CHiME-4 package, under Kaldi's names and ids.

For each SET such as dt05_real that is there, writes OUT/SET_noisy (channel 5), OUT/SET_array (all channels) and, with
--enhanced, OUT/SET_own. Also OUT/tr05_orig_clean, OUT/backgrounds, OUT/dict, the link OUT/lm, and the list OUT/sets.
"""

import argparse
import shlex
from pathlib import Path

import soundfile

from local.chime3.corpus import EXPECTED, LANGUAGE_MODEL, SINGLE_CHANNEL, Channels, Corpus, below, find_audio, find_set
from local.common.wsj_text import NOISE, SILENCE_PHONES, normalise, pronounce
from steps_py.cli.main import run_with_plain_errors
from steps_py.console import print_table, say, warn
from steps_py.errors import UserError, require, some
from steps_py.files import format_lines, remove, write_atomically
from steps_py.kaldi.arpa import arpa_vocabulary
from steps_py.kaldi.audio import open_ended_wav_header
from steps_py.kaldi.datadir import format_data_dir
from steps_py.kaldi.dictionary import write_dictionary
from steps_py.kaldi.tables import Table, format_seconds
from steps_py.steps.data.output import publish_tables

CHANNELS, RATE = range(1, 7), 16000
# The single channel, then its nearest neighbours. Channel 2 faces backwards.
PREFERENCE = (SINGLE_CHANNEL, 4, 6, 1, 3, 2)


def write_set(out: Path, bases: dict[str, str], texts: Table, tables: dict[str, Table]) -> None:
    """`bases` has the base name of each utterance id."""
    tables["text"] = {key: texts[base] for key, base in bases.items()}
    tables["utt2spk"] = {key: base.split("_")[0] for key, base in bases.items()}
    tables["utt2env"] = {key: base.split("_")[-1] for key, base in bases.items()}
    publish_tables("chime3_prepare", format_data_dir(tables), out, list)


def all_channels(files: Channels, out: Path) -> Channels:
    """A missing channel is silence, which the beamformers leave out as a failed microphone."""
    if files.keys() >= set(CHANNELS):
        return files
    present = next(files[channel] for channel in PREFERENCE if channel in files)
    header = shlex.quote(str(out.absolute() / "header.wav"))
    return dict.fromkeys(CHANNELS, f"head -c {2 * soundfile.info(present).frames} /dev/zero | cat {header} - |") | files


def write_array(corpus: Corpus, name: str, audio: dict[str, Channels], texts: Table, out: Path) -> str:
    """Real speech is read from the embedded recordings if they are all there, for the noise before each utterance."""
    tag, tables = name.split("_")[1].upper(), dict[str, Table]()
    bases = {f"{base}.CH{channel}_{tag}": base for base in audio for channel in CHANNELS}
    may_embed = tag == "REAL" and (corpus.track == 6 or name.startswith("tr"))
    spans, embedded = corpus.spans(name) if may_embed else {}, find_audio(below(corpus.audio, "embedded"))
    if all(
        base in spans and embedded.get(spans[base].recording, {}).keys() >= audio[base].keys() - {0} for base in audio
    ):
        recordings = {spans[base].recording for base in audio}
        files = {f"{one}.CH{{}}": all_channels(embedded[one], out) for one in recordings}
        tables["segments"] = {}
        for base, span in ((base, spans[base]) for base in audio):
            times = " ".join(format_seconds(round(time * RATE) / RATE) for time in (span.start, span.end))
            tables["segments"] |= {f"{base}.CH{n}_{tag}": f"{span.recording}.CH{n} {times}" for n in CHANNELS}
    else:
        files = {f"{base}.CH{{}}_{tag}": all_channels(channels, out) for base, channels in audio.items()}
    tables["wav.scp"] = {key.format(n): channels[n] for key, channels in files.items() for n in CHANNELS}
    write_set(out / f"{name}_array", bases, texts, tables)
    return "embedded" if "segments" in tables else "isolated"


def prepare_set(corpus: Corpus, name: str, enhanced: Path | None, out: Path) -> tuple[Table, list[str]]:
    """Returns its transcripts, and its row in the table of counts."""
    found = {b: files for b, files in corpus.isolated(name).items() if files.keys() - {0} and b.count("_") == 2}
    dropped = () if name.startswith("tr") else (NOISE,)
    raw = corpus.transcripts(name, sorted(found))
    texts = {base: " ".join(w for w in normalise(text) if w not in dropped) for base, text in raw.items()}
    if untranscribed := sorted(found.keys() - texts.keys()):
        warn(f"{name}: no transcript for {some(untranscribed)}, which are left out")
    if not (audio := {base: found[base] for base in texts}):
        return {}, [name, "0", str(EXPECTED[name]), "", ""]
    tag = name.split("_")[1].upper()
    single = {base: next(files[n] for n in PREFERENCE if n in files) for base, files in audio.items()}
    bases = {f"{base}.CH{SINGLE_CHANNEL}_{tag}": base for base in audio}
    write_set(out / f"{name}_noisy", bases, texts, {"wav.scp": {key: single[base] for key, base in bases.items()}})
    source = write_array(corpus, name, audio, texts, out)
    if own := find_set(enhanced, name) if enhanced else {}:
        if missing := sorted(audio.keys() - own.keys()):
            raise UserError(
                f"{enhanced} has {name}, but lacks {some(missing)}. A part of a set would give a wrong WER."
            )
        bases = {f"{base}_{tag}": base for base in audio}
        files = {key: own[base].get(SINGLE_CHANNEL) or own[base][min(own[base])] for key, base in bases.items()}
        write_set(out / f"{name}_own", bases, texts, {"wav.scp": files})
    elif enhanced and name.startswith("dt"):
        raise UserError(f"{enhanced} has no files such as {name.replace('_', '_bus_')}/F01_050C0101_BUS.wav.")
    lacking = {n: count for n in CHANNELS if (count := sum(n not in files for files in audio.values()))}
    gaps = ", ".join(f"CH{n} in {count}" for n, count in lacking.items())
    return texts, [name, str(len(audio)), str(EXPECTED[name]), source, gaps]


def write_exemplar_sources(corpus: Corpus, out: Path) -> None:
    if clean := corpus.clean_speech():
        tables = {"wav.scp": clean, "utt2spk": {key: key[:3] for key in clean}}
        bases = {f"{key[:3]}_{key}_ORG".upper(): key for key in clean}
        if len(texts := corpus.transcripts("tr05_org", list(bases))) == len(clean):
            tables["text"] = {bases[base]: " ".join(normalise(text)) for base, text in texts.items()}
        publish_tables("chime3_prepare", format_data_dir(tables), out / "tr05_orig_clean", list)
    backgrounds = find_audio(below(corpus.audio, "backgrounds"))
    remove(out / "backgrounds")
    for name, files in backgrounds.items():
        link = out / "backgrounds" / name.rpartition("_")[2] / f"{name}.wav"
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(next(files[n] for n in (*PREFERENCE, 0) if n in files))
    say(f"clean utterances: {len(clean)} of 7138; background recordings: {len(backgrounds)}")
    if not (clean and backgrounds):
        warn("without clean speech and backgrounds, the exemplar stages are skipped")


def prepare(root: Path, out: Path, lm: Path | None, enhanced: Path | None, track: int) -> None:
    corpus = Corpus(root, track)
    lm = require(lm or below(corpus.data, LANGUAGE_MODEL), "Without WSJ0, give a language model of your own with --lm.")
    write_atomically(out / "header.wav", open_ended_wav_header(RATE))
    sets = {name: prepare_set(corpus, name, enhanced, out) for name in EXPECTED}
    print_table(["set", "utterances", "expected", "array read from", "missing channels"], [r for _, r in sets.values()])
    present = [name for name, (texts, _) in sets.items() if texts]
    for part in ("tr05", "dt05"):
        if not any(name.startswith(part) for name in present):
            raise UserError(f"{corpus.audio} has no transcribed {part} audio, which the recipe needs. Check --track.")
    write_exemplar_sources(corpus, out)
    vocabulary = set(map(str.upper, arpa_vocabulary(lm))) - {"<S>", "</S>"}
    spoken = {
        word for name in present if name.startswith("tr") for text in sets[name][0].values() for word in text.split()
    }
    write_dictionary(out / "dict", pronounce(vocabulary | spoken), SILENCE_PHONES)
    remove(out / "lm")
    (out / "lm").symlink_to(lm.absolute())
    write_atomically(out / "sets", format_lines([name] for name in present))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lm", type=Path, help="an ARPA file in place of WSJ0's")
    parser.add_argument("--enhanced", type=Path, help="laid out as the corpus's data/audio/16kHz/enhanced")
    parser.add_argument("--track", type=int, choices=(1, 2, 6), default=6)
    parser.add_argument("root", type=Path)
    parser.add_argument("out", type=Path)
    prepare(**vars(parser.parse_args()))


if __name__ == "__main__":
    run_with_plain_errors(main)
