"""CHiME-3 (LDC2017S24) and the CHiME-4 package as distributed: where their audio, annotations and transcripts are.

A base name is SPEAKER_WSJID_ENV, such as F01_050C0101_PED. Names are matched in any letter case.
"""

import json
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from steps_py.errors import UserError
from steps_py.files import read_text

ENVIRONMENTS = ("BUS", "CAF", "PED", "STR")
EXPECTED = {
    "tr05_real": 1600,
    "tr05_simu": 7138,
    "dt05_real": 1640,
    "dt05_simu": 1640,
    "et05_real": 1320,
    "et05_simu": 1320,
}
SINGLE_CHANNEL = 5
LANGUAGE_MODEL = "WSJ0/wsj0/doc/lng_modl/base_lm/tcb05cnp.z"
_AUDIO = re.compile(r"([^.]+)(?:\.CH(\d))?\.WAV")

Channels = dict[int, str]  # paths by channel number


@dataclass(frozen=True)
class Span:
    recording: str
    start: float
    end: float


def below(folder: Path, relative: str) -> Path:
    """The path in whatever letter case it exists; as given if it does not."""
    for part in relative.split("/"):
        found = [folder / part] if (folder / part).exists() or not folder.is_dir() else folder.iterdir()
        folder = next((path for path in found if path.name.lower() == part.lower()), folder / part)
    return folder


def find_audio(folder: Path) -> dict[str, Channels]:
    """By upper-case name. A file without a channel counts as SINGLE_CHANNEL, and one without samples as absent."""
    audio: dict[str, Channels] = {}
    for entry in os.scandir(folder.absolute()) if folder.is_dir() else ():
        if (found := _AUDIO.fullmatch(entry.name.upper())) and entry.is_file() and entry.stat().st_size > 44:
            audio.setdefault(found[1], {})[int(found[2] or SINGLE_CHANNEL)] = entry.path
    return audio


def find_set(root: Path, name: str) -> dict[str, Channels]:
    """A set such as dt05_real, from its folders for each environment."""
    part, kind = name.split("_")
    folders = (below(root, f"{part}_{environment.lower()}_{kind}") for environment in ENVIRONMENTS)
    return {base: channels for folder in folders for base, channels in find_audio(folder).items()}


class Corpus:
    def __init__(self, root: Path, track: int) -> None:
        tops = (below(root, top) for top in ("data", "CHiME3/data", "CHiME4/data", "."))
        found = next((top for top in tops if below(top, "audio/16kHz").is_dir()), None)
        if not found:
            raise UserError(f"{root} has no data/audio/16kHz. Give the folder that the corpus unpacks into.")
        self.data, self.audio, self.track = found, below(found, "audio/16kHz"), track

    def isolated(self, name: str) -> dict[str, Channels]:
        """CHiME-4's tracks limit the channels of the dev and test sets."""
        limited = self.track != 6 and not name.startswith("tr")
        folders = [f"isolated_{self.track}ch_track"] if limited else ["isolated", "isolated_6ch_track"]
        return next(filter(None, (find_set(below(self.audio, folder), name) for folder in folders)), {})

    def annotations(self, name: str) -> dict[str, dict[str, Any]]:
        if not (path := below(self.data, f"annotations/{name}.json")).exists():
            return {}
        try:
            entries = json.loads(read_text(path))
            return {f"{e['speaker']}_{e['wsj_name']}_{e.get('environment', 'ORG')}".upper(): e for e in entries}
        except (json.JSONDecodeError, KeyError, TypeError) as error:
            raise UserError(f"{path} is not a list of annotations ({error!r}). Unpack it again.") from None

    def spans(self, name: str) -> dict[str, Span]:
        """Where the utterances of a real set lie in the embedded recordings."""
        located = ((base, e) for base, e in self.annotations(name).items() if {"wavfile", "start", "end"} <= e.keys())
        return {base: Span(e["wavfile"].upper(), float(e["start"]), float(e["end"])) for base, e in located}

    def transcripts(self, name: str, bases: list[str]) -> dict[str, str]:
        """By base name, from the first place that has each. Speech taken from WSJ0 goes by its WSJ id as well."""
        texts = {base: str(entry["dot"]) for base, entry in self.annotations(name).items() if entry.get("dot")}
        if (path := below(self.data, f"transcriptions/{name}.trn_all")).exists():
            lines = (line.split(None, 1) for line in read_text(path).splitlines())
            texts = {fields[0].upper(): fields[1] for fields in lines if len(fields) == 2} | texts
        texts |= read_dot(below(self.data, f"transcriptions/{name}.dot_all"))
        if name in ("tr05_simu", "tr05_org") and not texts.keys() >= set(bases):
            original = {
                base.split("_")[1]: e["dot"] for base, e in self.annotations("tr05_org").items() if e.get("dot")
            }
            if not original:
                files = (path for path in below(self.data, "WSJ0").rglob("*") if path.suffix.lower() == ".dot")
                original = {key: text for path in files for key, text in read_dot(path).items()}
            texts = {base: original[key] for base in bases if (key := base.split("_")[1]) in original} | texts
        return {base: texts[base] for base in bases if base in texts}

    def clean_speech(self) -> dict[str, str]:
        """Paths by WSJ id: the copies in tr05_org, else WSJ0's own files, else the booth's headset."""
        if copies := find_audio(below(self.audio, "isolated/tr05_org")):
            return {base.split("_")[1].lower(): channels[SINGLE_CHANNEL] for base, channels in copies.items()}
        files = below(self.data, "WSJ0/wsj0/si_tr_s").absolute().rglob("*")
        originals = {p.stem.lower(): str(p) for p in files if p.suffix.lower() == ".wv1" and p.stem[:3] != "401"}
        booth = find_audio(below(self.audio, "isolated/tr05_bth"))
        return originals or {base: channels[0] for base, channels in booth.items() if 0 in channels}


def read_dot(path: Path) -> dict[str, str]:
    lines = re.findall(r"^(.*)\((\w+)\)\s*$", read_text(path), re.MULTILINE) if path.exists() else []
    return {key.upper(): words for words, key in lines}
