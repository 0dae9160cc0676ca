"""Whether a decode or a score still belongs to what it was made from.

What has been deleted cannot contradict a result, so only what is there and differs makes one stale.
"""

import fnmatch
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from steps_py.errors import UserError, some
from steps_py.files import digest
from steps_py.jobs.clearing import contents_of
from steps_py.jobs.digests import content_digest
from steps_py.jobs.record import MAIN, Origin, Record, read_record, relative_path
from steps_py.kaldi.chain import Chain, Stage, read_chain
from steps_py.kaldi.datadir import DataDir
from steps_py.kaldi.graph_dir import Graphs
from steps_py.kaldi.lang import Lang
from steps_py.kaldi.model_dir import ModelDir, numbered_files
from steps_py.kaldi.stored_features import audio_digest, stored_features_digest
from steps_py.kaldi.tables import read_symbols

SCORE = "score"  # the slot of scoring's record
_RESULT_FILES = "*/result.json"


def archives_digest(decode: Path) -> str:
    return content_digest(numbered_files(decode, "lat.{}.gz", "Give a finished decode."))


def _transcripts(directory: Path) -> str:
    data = DataDir(directory)
    return digest([[key, data.need("text")[key].split()] for key in data.utterances])


def _error_counts(decode: Path) -> str | None:
    files = sorted(decode.glob("wer_[0-9]*"))
    return content_digest(files) if files else None


# For each kind of origin: its digest, which is None or a UserError where there is none, and what a change is called.
_KINDS: dict[str, tuple[Callable[[Path], str | None], str]] = {
    "audio": (lambda path: audio_digest(DataDir(path)), "the audio of {} has"),
    "features": (lambda path: stored_features_digest(DataDir(path)), "the features of {} have"),
    "model": (lambda path: ModelDir(path).digest(), "the model in {} has"),
    "lattices": (archives_digest, "the lattices in {} have"),
    "transcripts": (_transcripts, "the transcripts of {} have"),
    "errors": (_error_counts, "the errors of {}, which chose the weights, have"),
}


def _digest_of(kind: str, path: Path) -> str | None:
    try:
        return _KINDS[kind][0](path) if kind in _KINDS else None
    except UserError:
        return None


def origins_of(out: Path, **places: Sequence[Path]) -> list[Origin]:
    """For the record of a step that writes `out`. The keywords are the kinds of origin."""
    origins = []
    for kind, paths in places.items():
        for path in paths:
            if found := _digest_of(kind, path):
                origins.append(Origin(kind, relative_path(path, out), str(found)))
    return origins


class Freshness:
    """Looks at each origin once, however many results rest on it."""

    def __init__(self) -> None:
        self._digests: dict[tuple[str, Path], str | None] = {}
        self._causes: dict[tuple[str, Path], str | None] = {}

    def require_lattices(self, decode: Path) -> None:
        if cause := self.why_stale(decode, MAIN):
            raise UserError(f"{decode} is out of date: {cause}. Decode again.")

    def require_score(self, decode: Path) -> None:
        self.require_lattices(decode)
        if cause := self.why_stale(decode, SCORE):
            raise UserError(f"the score of {decode} is out of date: {cause}. Score it again.")

    def why_stale(self, decode: Path, slot: str) -> str | None:
        key = slot, decode.resolve()
        if key not in self._causes:
            self._causes[key] = None  # pooled dev sets choose each other's weights
            self._causes[key] = self._find_cause(decode.resolve(), slot)
        return self._causes[key]

    def _find_cause(self, decode: Path, slot: str) -> str | None:
        record = read_record(decode, slot)
        if slot == MAIN and has_other_lattices(decode):
            return None  # like any decode of another tool, it cannot be checked
        if record and not record.finished:
            return f"{record.step} did not finish"
        if record and record.version == 1:
            for earlier in _earlier_decodes_in_version_1(decode, record):
                if cause := self.why_stale(earlier, MAIN):
                    return f"{earlier} went into it, and {cause}"
            return _cause_in_version_1(decode, record)
        if record and slot == SCORE and (edited := _changed_files(decode, record, _RESULT_FILES)):
            return f"{some(edited)} changed"
        for origin in record.origins if record else ():
            place = (decode / origin.path).resolve()
            if (origin.kind, place) not in self._digests:
                self._digests[origin.kind, place] = _digest_of(origin.kind, place)
            if self._digests[origin.kind, place] not in (None, origin.digest):
                return f"{_KINDS[origin.kind][1].format(place)} changed"
            if origin.kind in ("lattices", "errors") and (cause := self.why_stale(place, MAIN)):
                return cause
        if slot == MAIN and (changed := read_chain(decode).changed_files()):
            return f"{some(changed, 3)} changed"
        return None


def has_other_lattices(decode: Path) -> bool:
    """Whether another tool has decoded into one of our directories since, so that its record and chain are void."""
    record = read_record(decode)
    return record is not None and bool(_changed_files(decode, record, "lat.*.gz"))


def _changed_files(directory: Path, record: Record, pattern: str) -> list[str]:
    now = contents_of(directory, fnmatch.filter(record.contents, pattern))
    return [name for name, found in now.items() if found != record.contents[name]]


def _earlier_decodes_in_version_1(decode: Path, record: Record) -> list[Path]:
    """The members of a combination, or the first system of a second pass in lattices."""
    decoder = read_chain(decode).decoder
    if decoder and record.step == "combine":
        return [Path(path) for role, path in decoder.files.items() if role != "words"]
    if decoder and record.step in ("decode", "adapt") and "graph" in decoder.files:
        graphs_made_by = read_chain(Path(decoder.files["graph"]).parent).decoder
        return [Path(graphs_made_by.files["decode"])] if graphs_made_by else []
    return []


def _cause_in_version_1(decode: Path, record: Record) -> str | None:
    """Such a record has no origins, but the chain says where its model and its graph are."""
    chain = read_chain(decode)
    checks: dict[str, Callable[[], str]] = {}
    if record.step == SCORE:
        checks["lattices"] = lambda: archives_digest(decode)
    elif chain.scorer and chain.scorer.files and chain.decoder and "graph" in chain.decoder.files:
        model = Path(next(iter(chain.scorer.files.values()))).parent
        graph = Path(chain.decoder.files["graph"]).parent
        checks = {"model": lambda: ModelDir(model).digest(), "graph": lambda: Graphs(graph).digest()}
    for role, find_digest in checks.items():
        try:
            if role in record.inputs and not record.has_input(role, find_digest()):
                return f"its {role} changed"
        except UserError:
            continue
    return None


def current_chain(data: DataDir) -> Chain:
    """The chain of a data directory, unless a dictionary, a prior or a network that it went through has changed."""
    chain = data.read_chain()
    if changed := chain.changed_files():
        raise UserError(f"{some(changed, 3)} changed after {data.path} was made. Run the steps that made it again.")
    return chain


def check_vocabulary(decode: Path, lang: Lang) -> None:
    """The numbers in lattices mean nothing without the very words.txt that they were made with."""
    decoder = read_chain(decode).decoder or Stage("")
    ours = Stage.of("", files={"words": lang.path / "words.txt"}).digests
    if decoder.digests.get("words") == ours["words"]:
        return
    words = Path(decoder.files["words"]) if "words" in decoder.files else _words_in_upstream_log(decode)
    if words and words.is_file():
        differing = sorted({word for word, _ in read_symbols(words).items() ^ lang.words.items()})
        if differing:
            raise UserError(
                f"{decode} was decoded with another vocabulary than {lang.path} has ({some(differing)}). "
                f"Give {words.parent}."
            )
    elif "words" in decoder.digests:
        raise UserError(f"{decode} was decoded with another words.txt than {lang.path} has. Give the one of its graph.")


def _words_in_upstream_log(decode: Path) -> Path | None:
    """Upstream's decoders log their command, with paths as seen from the recipe, which lies above the decode."""
    log = decode / "log/decode.1.log"
    if not log.is_file():
        return None
    with log.open(errors="replace") as stream:
        named = re.search(r"--word-symbol-table=(\S+)", stream.read(10_000))
    places = (folder / named[1] for folder in decode.absolute().parents) if named else ()
    return next((place for place in places if place.is_file()), None)
