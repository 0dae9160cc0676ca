"""Upstream's directories of i-vector extractors, and of the i-vectors that they gave for some data."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from steps_py.errors import UserError, require, some
from steps_py.files import read_text
from steps_py.jobs.digests import content_digest
from steps_py.kaldi.datadir import DataDir
from steps_py.kaldi.flag_files import Flags, find_from_recipe, read_flags
from steps_py.kaldi.tables import archive_of, read_table

# The extractor's files, by the option of ivector-extract-online2 that takes each.
EXTRACTOR_FILES = {
    "ivector-extractor": "final.ie",
    "diag-ubm": "final.dubm",
    "lda-matrix": "final.mat",
    "global-cmvn-stats": "global_cmvn.stats",
}
_SETTINGS_FILE = "conf/ivector_extractor.conf"
_SETTINGS = (
    "ivector-period",
    "num-gselect",
    "min-post",
    "posterior-scale",
    "max-count",
    "max-remembered-frames",
    "online-cmvn-iextractor",
)
_ID_FILE = "final.ie.id"
_EXTRACTOR_CURE = "Is it an output of upstream's train_ivector_extractor.sh?"
_STORED_CURE = "--online-ivector-dir takes an output of upstream's extract_ivectors_online.sh."


@dataclass(frozen=True)
class ExtractionSettings:
    flags: Flags  # of ivector-extract-online2, whose defaults are those of upstream's script
    splicing: Flags
    cmvn: Flags

    @property
    def period(self) -> int:
        """Frames from one i-vector to the next."""
        return int(self.flags.get("ivector-period", 10))


def extractor_files(extractor: Path) -> dict[str, Path]:
    return {role: require(extractor / name, _EXTRACTOR_CURE) for role, name in EXTRACTOR_FILES.items()}


def extraction_settings(extractor: Path, used_by: Path) -> ExtractionSettings:
    """`used_by` is a model or a directory of i-vectors, which may say how the extractor is run."""
    flags = {}
    if (used_by / _SETTINGS_FILE).exists():
        listed = read_flags(used_by / _SETTINGS_FILE)
        flags = {name: listed[name] for name in _SETTINGS if name in listed}
        _check_period(flags.get("ivector-period", "10"), used_by / _SETTINGS_FILE)
    elif (extractor / "online_cmvn_iextractor").exists():
        flags = {"online-cmvn-iextractor": "true"}
    splicing = read_flags(require(extractor / "splice_opts", _EXTRACTOR_CURE))
    cmvn = read_flags(require(extractor / "online_cmvn.conf", _EXTRACTOR_CURE))
    return ExtractionSettings(flags, splicing, cmvn)


def _check_period(text: str, source: Path) -> None:
    if not text.isdecimal() or not int(text):
        raise UserError(f"{source} must give the number of frames between i-vectors, such as 10.")


def extractor_id(directory: Path) -> str:
    """Upstream's mark of the extractor that a directory has, or was made with. It is empty if there is none."""
    if (directory / _ID_FILE).exists():
        return read_text(directory / _ID_FILE).strip()
    if not (directory / "final.ie").exists():
        return ""
    with (directory / "final.ie").open("rb") as stream:
        return hashlib.file_digest(stream, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()


def check_same_extractor(first: Path, second: Path) -> None:
    """As upstream does, this passes a directory that does not say."""
    first_id = extractor_id(first)
    if first_id and extractor_id(second) not in ("", first_id):
        raise UserError(
            f"{second} belongs to another i-vector extractor than {first}. Use the one whose {_ID_FILE} is {first_id}."
        )


def find_extractor(model: Path) -> Path | None:
    """The model's own, or one with its id nearby, as exp/nnet3/extractor is to exp/chain/tdnn."""
    if (model / "ivector_extractor").is_dir():
        return model / "ivector_extractor"
    wanted = extractor_id(model)
    if not wanted:
        return None
    for folder in [model, *model.resolve().parents[:2]]:
        for mark in [*sorted(folder.glob(f"*/{_ID_FILE}")), *sorted(folder.glob(f"*/*/{_ID_FILE}"))]:
            if mark.with_name("final.ie").exists() and extractor_id(mark.parent) == wanted:
                return mark.parent
    return None


class IvectorDir:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.table = require(path / "ivector_online.scp", _STORED_CURE)
        self._locations = read_table(self.table)
        period = read_text(require(path / "ivector_period", _STORED_CURE)).strip()
        _check_period(period, path / "ivector_period")
        self.period = int(period)

    def archives(self) -> list[Path]:
        names = {archive_of(location) for location in self._locations.values()}
        return [require(Path(name), f"{self.table} names it. Extract the i-vectors again.") for name in sorted(names)]

    def digest(self) -> str:
        return content_digest([self.table, self.path / "ivector_period", *self.archives()])

    def check_utterances(self, data: DataDir) -> None:
        if missing := [key for key in data.utterances if key not in self._locations]:
            raise UserError(
                f"{self.path} has no i-vectors for {some(missing)}. Give those of {data.path}, "
                "or leave out --online-ivector-dir."
            )

    def extractor(self) -> Path | None:
        """The one that made these i-vectors, if it is still there."""
        settings = read_flags(self.path / _SETTINGS_FILE) if (self.path / _SETTINGS_FILE).exists() else {}
        found = find_from_recipe(settings.get("ivector-extractor", ""), self.path)
        if found and extractor_id(self.path) in ("", extractor_id(found.parent)):
            return found.parent
        return None
