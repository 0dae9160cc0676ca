"""CHiME-3 and the CHiME-4 package as distributed: where their audio, annotations and transcripts are.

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
EXPECTED_UTTERANCES = {
    "tr05_real": 1600,
    "tr05_simu": 7138,
    "dt05_real": 1640,
    "dt05_simu": 1640,
    "et05_real": 1320,
    "et05_simu": 1320,
}
RATE = 16000
HEADSET = 0  # the channel of the close-talking microphone
TABLET_CHANNELS = (1, 2, 3, 4, 5, 6)
SINGLE_CHANNEL = 5  # the one that systems for one microphone use
LANGUAGE_MODEL = "WSJ0/wsj0/doc/lng_modl/base_lm/tcb05cnp.z"
_AUDIO_NAME = re.compile(r"([^.]+)(?:\.CH(\d))?\.WAV")
_WAV_HEADER_BYTES = 44

Channels = dict[int, str]  # paths by channel number


@dataclass(frozen=True)
class EmbeddedSpan:
    """Where an utterance lies in the recording of its whole session, in seconds."""

    recording: str
    start: float
    end: float


def in_any_case(folder: Path, relative: str) -> Path:
    """The path in whatever letter case it exists; as given if it does not."""
    for part in relative.split("/"):
        child = folder / part
        if folder.is_dir() and not child.exists():
            spellings = {path.name.lower(): path for path in folder.iterdir()}
            child = spellings.get(part.lower(), child)
        folder = child
    return folder


def wsj_id(base: str) -> str:
    return base.split("_")[1]


def find_audio(folder: Path) -> dict[str, Channels]:
    """By upper-case name. A file without a channel counts as SINGLE_CHANNEL, and one without samples as absent."""
    if not folder.is_dir():
        return {}
    audio: dict[str, Channels] = {}
    for entry in os.scandir(folder.absolute()):
        found = _AUDIO_NAME.fullmatch(entry.name.upper())
        if found and entry.is_file() and entry.stat().st_size > _WAV_HEADER_BYTES:
            channel = int(found[2] or SINGLE_CHANNEL)
            audio.setdefault(found[1], {})[channel] = entry.path
    return audio


def find_set(root: Path, name: str) -> dict[str, Channels]:
    """A set such as dt05_real, from its folders for each environment."""
    part, kind = name.split("_")
    audio = {}
    for environment in ENVIRONMENTS:
        audio.update(find_audio(in_any_case(root, f"{part}_{environment.lower()}_{kind}")))
    return audio


def read_dot(path: Path) -> dict[str, str]:
    """WSJ's transcripts, whose lines are `WORDS (ID)`."""
    if not path.exists():
        return {}
    lines = re.findall(r"^(.*)\((\w+)\)\s*$", read_text(path), re.MULTILINE)
    return {key.upper(): words for words, key in lines}


def read_trn(path: Path) -> dict[str, str]:
    """Transcripts whose lines are `ID WORDS`."""
    if not path.exists():
        return {}
    lines = [line.split(maxsplit=1) for line in read_text(path).splitlines()]
    return {fields[0].upper(): fields[1] for fields in lines if len(fields) == 2}


def _find_data_folder(root: Path) -> Path:
    for candidate in ("data", "CHiME3/data", "CHiME4/data", "."):
        folder = in_any_case(root, candidate)
        if in_any_case(folder, "audio/16kHz").is_dir():
            return folder
    raise UserError(f"{root} has no data/audio/16kHz. Give the folder that the corpus unpacks into.")


class ChimeCorpus:
    def __init__(self, root: Path, track: int) -> None:
        self.data = _find_data_folder(root)
        self.audio = in_any_case(self.data, "audio/16kHz")
        self.track = track

    def has_all_channels(self, name: str) -> bool:
        """CHiME-4's tracks limit the channels of the dev and test sets."""
        return self.track == 6 or name.startswith("tr")

    def isolated(self, name: str) -> dict[str, Channels]:
        """The files of each utterance of a set."""
        folders = ["isolated", "isolated_6ch_track"]
        if not self.has_all_channels(name):
            folders = [f"isolated_{self.track}ch_track"]
        for folder in folders:
            if audio := find_set(in_any_case(self.audio, folder), name):
                return audio
        return {}

    def annotations(self, name: str) -> dict[str, dict[str, Any]]:
        path = in_any_case(self.data, f"annotations/{name}.json")
        if not path.exists():
            return {}
        by_base = {}
        try:
            for entry in json.loads(read_text(path)):
                base = f"{entry['speaker']}_{entry['wsj_name']}_{entry.get('environment', 'ORG')}"
                by_base[base.upper()] = entry
        except (json.JSONDecodeError, KeyError, TypeError) as error:
            raise UserError(f"{path} is not a list of annotations ({error!r}). Unpack it again.") from None
        return by_base

    def spans(self, name: str) -> dict[str, EmbeddedSpan]:
        """Only real sets have them."""
        spans = {}
        for base, entry in self.annotations(name).items():
            if entry.keys() >= {"wavfile", "start", "end"}:
                spans[base] = EmbeddedSpan(entry["wavfile"].upper(), float(entry["start"]), float(entry["end"]))
        return spans

    def transcripts(self, name: str, bases: list[str]) -> dict[str, str]:
        """By base name. Copies of the corpus differ in where they have them; the later sources here are the better."""
        texts = read_trn(in_any_case(self.data, f"transcriptions/{name}.trn_all"))
        texts |= self._annotated_transcripts(name)
        texts |= read_dot(in_any_case(self.data, f"transcriptions/{name}.dot_all"))
        missing = [base for base in bases if base not in texts]
        if missing and name in ("tr05_simu", "tr05_org"):  # their speech was taken from WSJ0
            originals = self._wsj0_transcripts()
            texts |= {base: originals[wsj_id(base)] for base in missing if wsj_id(base) in originals}
        return {base: texts[base] for base in bases if base in texts}

    def _annotated_transcripts(self, name: str) -> dict[str, str]:
        return {base: str(entry["dot"]) for base, entry in self.annotations(name).items() if entry.get("dot")}

    def _wsj0_transcripts(self) -> dict[str, str]:
        """By WSJ id."""
        texts = {wsj_id(base): text for base, text in self._annotated_transcripts("tr05_org").items()}
        if not texts:
            for path in in_any_case(self.data, "WSJ0").rglob("*"):
                if path.suffix.lower() == ".dot":
                    texts |= read_dot(path)
        return texts

    def clean_speech(self) -> dict[str, str]:
        """Paths by WSJ id: the copies in tr05_org, else WSJ0's own files, else the booth's headset."""
        copies = find_audio(in_any_case(self.audio, "isolated/tr05_org"))
        if copies:
            return {wsj_id(base).lower(): channels[SINGLE_CHANNEL] for base, channels in copies.items()}
        originals = {}
        for path in in_any_case(self.data, "WSJ0/wsj0/si_tr_s").absolute().rglob("*"):
            # The usual training set of 7138 utterances leaves out speaker 401.
            if path.suffix.lower() == ".wv1" and not path.stem.startswith("401"):
                originals[path.stem.lower()] = str(path)
        if originals:
            return originals
        booth = find_audio(in_any_case(self.audio, "isolated/tr05_bth"))
        return {base: channels[HEADSET] for base, channels in booth.items() if HEADSET in channels}
