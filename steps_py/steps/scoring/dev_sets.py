"""What the development decodes say about the weights, and whether they are of other speech at all."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from steps_py.errors import UserError
from steps_py.files import read_text
from steps_py.kaldi.chain import Setting
from steps_py.kaldi.datadir import DataDir
from steps_py.kaldi.stored_features import audio_by_utterance
from steps_py.kaldi.tables import Table, read_table
from steps_py.steps.scoring import result


def pooled_errors(dev_dirs: Sequence[Path], settings: list[Setting]) -> dict[Setting, int]:
    """Errors summed over the decodes, for the settings that all were scored with. Upstream's files do as well."""
    errors = dict.fromkeys(settings, 0)
    for dev in dev_dirs:
        for setting in list(errors):
            path = dev / setting.wer_file
            found = re.search(r"%WER \S+ \[ (\d+) /", read_text(path)) if path.exists() else None
            if found:
                errors[setting] += int(found[1])
            else:
                del errors[setting]
        if not errors:
            raise UserError(f"--dev {dev} has not been scored with these weights. Run `steps-py score` on it first.")
    return errors


def shares_speech(dev: Path, data: DataDir) -> bool:
    """Whether any utterance of the data is in the dev decode too: as it is, renamed, enhanced or in other noise."""
    ours = _marks_of(data)
    with suppress(UserError, OSError):
        scored_on = result.read_result(dev / result.FILE).data
        if scored_on:
            return not ours.isdisjoint(_marks_of(DataDir(dev / scored_on)))
    references = dev / result.FOLDER / "test_filt.txt"
    return references.exists() and not ours.isdisjoint(_marks_of_text(read_table(references), {}))


def _marks_of(data: DataDir) -> set[str]:
    marks = _marks_of_text(data["text"], data["utt2uniq"] if "utt2uniq" in data else {})
    return marks | {found for found, files in audio_by_utterance(data).values() if files}


def _marks_of_text(text: Table, originals: Table) -> set[str]:
    """Ids alone will not do, since two sets may both count from 1."""
    marks = set()
    for key, line in text.items():
        letters = re.sub(r"\W+", "", line.casefold())
        marks |= {f"{key} {letters}", f"{originals.get(key, key)} {letters}"}
    return marks
