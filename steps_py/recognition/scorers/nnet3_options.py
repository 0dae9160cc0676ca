"""How an nnet3 model is run. Names and defaults are those of upstream's steps/nnet3/decode.sh."""

from dataclasses import dataclass
from pathlib import Path

from steps_py.kaldi.flag_files import Flags
from steps_py.kaldi.ivector_dirs import ExtractionSettings
from steps_py.options import option


@dataclass(frozen=True)
class ChunkOptions:
    frames_per_chunk: int = option(50, "nnet3: frames that are computed at once, and share an i-vector.", low=1)
    extra_left_context: int = option(0, "nnet3: more frames before each chunk, for recurrent networks.", low=0)
    extra_right_context: int = option(0, "nnet3: more frames after each chunk.", low=0)
    extra_left_context_initial: int = option(-1, "nnet3: the same before the first chunk; -1 is as for others.", low=-1)
    extra_right_context_final: int = option(-1, "nnet3: the same after the last chunk.", low=-1)


@dataclass(frozen=True)
class Nnet3Options(ChunkOptions):
    post_decode_acwt: float | None = option(
        None, "nnet3: factor on the acoustic costs in the lattices (1; 10 for chain models).", low=0.001
    )
    ivector_extractor: Path | None = option(None, "nnet3: the model's i-vector extractor, if it is not found.")
    online_ivector_dir: Path | None = option(None, "nnet3: take these i-vectors of DATA instead of extracting them.")


@dataclass(frozen=True)
class Nnet3Settings:
    """The options of the scorer's entry in a chain."""

    subsampling: int
    cmvn: Flags
    chunks: ChunkOptions
    post_decode_acwt: float
    takes_ivectors: bool
    extraction: ExtractionSettings | None = None
    stored_period: int | None = None  # with i-vectors that were extracted before
