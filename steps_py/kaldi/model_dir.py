"""Reading a model or alignment directory, ours or upstream's."""

import re
import tempfile
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from steps_py.errors import UserError, require
from steps_py.files import digest, read_text
from steps_py.jobs.digests import Digest, content_digest
from steps_py.kaldi.chain import Chain, Stage, check_same_features, read_chain
from steps_py.kaldi.datadir import DataDir
from steps_py.kaldi.network_files import DESCRIPTION, WEIGHTS, network_source_digest, read_description
from steps_py.kaldi.processing import OPTION_FILES, Processing
from steps_py.kaldi.programs import query
from steps_py.kaldi.shards import write_shards

FILES: tuple[str, ...] = (
    "final.mdl",
    "final.alimdl",
    "final.occs",
    "final.mat",
    "full.mat",
    "tree",
    "phones.txt",
    *OPTION_FILES,
)
FILES += (DESCRIPTION, WEIGHTS, "frame_subsampling_factor")
# What changes the behaviour of later steps by merely being there.
STALE = (*FILES, "chain.json", "num_jobs", "ali.*.gz", "fsts.*.gz", "trans.[0-9]*")
_NETWORK_TOKENS = {b"<Nnet3>": "nnet3", b"<Nnet>": "nnet2"}


def read_info(program: str, path: Path) -> dict[str, int]:
    """The numbers that gmm-info or tree-info prints."""
    return {
        name.strip(): int(number) for name, number in re.findall(r"^(.*) (\d+)$", query(program, path), re.MULTILINE)
    }


def numbered_files(directory: Path, pattern: str, cure: str) -> list[Path]:
    """The files of all jobs, such as `ali.{}.gz`."""
    count = read_text(require(directory / "num_jobs", cure)).strip()
    if not count.isdecimal() or not int(count):
        raise UserError(f"{directory / 'num_jobs'} must hold the number of jobs. {cure}")
    return [require(directory / pattern.format(job), cure).absolute() for job in range(1, int(count) + 1)]


def subsampling_of(directory: Path) -> int:
    return network.subsampling if (network := read_description(directory)) else 1


class ModelDir:
    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self.model = require(path / "final.mdl", f"Is {path} a finished model directory?").absolute()
        self.processing = Processing.of_model(path)
        self.network = read_description(path)
        self.subsampling = self.network.subsampling if self.network else 1
        self.is_speaker_adapted = (path / "final.alimdl").exists()
        self.needs_whole_speakers = False
        # The model for features that have no speaker transform yet.
        self.first_pass_model = self.path / "final.alimdl" if self.is_speaker_adapted else self.model

    def digest(self) -> str:
        files = content_digest(self.path / name for name in FILES)
        own_code = network_source_digest(self.network.network) if self.network else ""
        if scorer := self.own_scorer:
            own_files = content_digest(Path(path) for path in scorer.files.values())
            own_code = digest([network_source_digest(scorer.name), scorer.name, scorer.options, own_files])
        return Digest.of([files, own_code], files.in_version_1) if own_code else files

    @property
    def own_scorer(self) -> Stage | None:
        """The `module:Class` of the user's that the directory's chain.json names, if it does."""
        scorer = self.chain.scorer
        return scorer if scorer and ":" in scorer.name else None

    @cached_property
    def chain(self) -> Chain:
        return read_chain(self.path)

    @cached_property
    def info(self) -> dict[str, int]:
        if self.network:
            return {"feature dimension": self.network.inputs}
        try:
            return read_info("gmm-info", self.model)
        except UserError:
            content = self.model.read_bytes()
            for token, kind in _NETWORK_TOKENS.items():
                if token in content:
                    raise UserError(
                        f"{self.model} is an {kind} model, which steps-py cannot run. Use upstream's "
                        f"steps/{kind}/decode.sh or align.sh; `steps-py score` reads its lattices."
                    ) from None
            raise

    def require_gmm(self, step: str) -> None:
        if self.network or self.own_scorer:
            raise UserError(f"{self.path} holds a network, and {step} works on GMMs.")

    def check_features(self, data: DataDir) -> None:
        """Models of other tools have no chain, but the dimension can always be compared."""
        check_same_features(data.read_chain().features, data.path, self.chain.features, self.path)
        if self.own_scorer:
            return
        expected = self.info["feature dimension"]
        key = data.utterances[0]
        with tempfile.TemporaryDirectory() as scratch:
            [shard] = write_shards(data, [[key]], Path(scratch))
            try:
                found = query("feat-to-dim", self.processing.specifier(shard.folder), "-").strip()
            except UserError as error:
                raise UserError(f"the features of {data.path} do not fit the model in {self.path}: {error}") from None
        if found != str(expected):
            raise UserError(
                f"the features of {data.path} come to {found} dimensions, but {self.model} has {expected}. "
                "Run make-feats with the options that the model was trained with."
            )


def model_chain(data: DataDir, kind: str) -> Chain:
    """What a new model's chain.json says: how its training features were made. Its other files say the rest."""
    return replace(data.read_chain(), scorer=Stage(kind))
