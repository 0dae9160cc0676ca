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
from steps_py.kaldi.model_header import ModelHeader, read_model_header
from steps_py.kaldi.network_files import DESCRIPTION, WEIGHTS, network_source_digest, read_description
from steps_py.kaldi.nnet3_dir import Nnet3Dir
from steps_py.kaldi.processing import OPTION_FILES, Processing
from steps_py.kaldi.programs import query
from steps_py.kaldi.shards import write_shards
from steps_py.kaldi.tables import read_table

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


class ModelDir:
    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self.model = require(path / "final.mdl", f"Is {path} a finished model directory?").absolute()
        self.processing = Processing.of_model(path)
        self.network = read_description(path)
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
    def header(self) -> ModelHeader:
        return read_model_header(self.model)

    @property
    def is_nnet3(self) -> bool:
        return self.header.network_kind == "nnet3" and not self.own_scorer

    @property
    def is_chain(self) -> bool:
        """Upstream's chain models and their tree directories. Our own networks share only their topology."""
        if self.network or self.own_scorer:
            return False
        # The first chain models had an ordinary topology.
        return self.header.has_chain_topology or (self.is_nnet3 and self.subsampling > 1)

    @property
    def subsampling(self) -> int:
        """Frames of features for each frame of the model's alignments and lattices."""
        return self.network.subsampling if self.network else self.stated_subsampling or 1

    @cached_property
    def stated_subsampling(self) -> int | None:
        source = self.path / "frame_subsampling_factor"
        if source.exists():
            factor = read_text(source).strip()
        else:
            source = self.path / "init/info.txt"  # of upstream's chain2 recipes
            if not source.exists() or "frame_subsampling_factor" not in (settings := read_table(source)):
                return None
            factor = settings["frame_subsampling_factor"]
        if not factor.isdecimal() or not int(factor):
            raise UserError(f"{source} must give the number of frames for each output of the model, such as 3.")
        return int(factor)

    def feature_stages(self) -> list[Stage]:
        """From stored features to those that the scorer takes. That of nnet3 takes them as they are."""
        return [] if self.is_nnet3 else self.processing.stages()

    def require_gmm(self, step: str) -> None:
        if self.network or self.own_scorer or self.header.network_kind:
            raise UserError(f"{self.path} holds a network, and {step} works on GMMs.")
        self.require_full_rate(step)

    def require_full_rate(self, step: str) -> None:
        if self.subsampling > 1 or self.is_chain:
            raise UserError(
                f"{self.path} is made for subsampled frames (a chain topology or a frame_subsampling_factor), "
                f"and {step} needs every frame. Give the directory of an ordinary GMM."
            )

    def _input_size(self) -> int:
        if self.network:
            return self.network.inputs
        if self.is_nnet3:
            return self.header.input_size("input")
        if self.header.network_kind == "nnet2":
            raise UserError(
                f"{self.model} is an nnet2 model, which steps-py cannot run. Use upstream's "
                "steps/nnet2/decode.sh or align.sh; `steps-py score` reads its lattices."
            )
        self.require_full_rate("a GMM")
        return read_info("gmm-info", self.model)["feature dimension"]

    def check_features(self, data: DataDir) -> None:
        """Models of other tools have no chain, but the dimension can always be compared."""
        trained_on = Nnet3Dir(self.path).features() if self.is_nnet3 else self.chain.features
        check_same_features(data.read_chain().features, data.path, trained_on, self.path)
        if self.own_scorer:
            return
        expected = self._input_size()
        key = data.utterances[0]
        with tempfile.TemporaryDirectory() as scratch:
            [shard] = write_shards(data, [[key]], Path(scratch))
            features = f"scp:{shard.folder}/feats.scp" if self.is_nnet3 else self.processing.specifier(shard.folder)
            try:
                found = query("feat-to-dim", features, "-").strip()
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
