"""Which features are a linear map of log-Mel powers, as compensation needs."""

from typing import TYPE_CHECKING

from steps_py.errors import UserError
from steps_py.kaldi.chain import Stage

if TYPE_CHECKING:
    from steps_py.algorithms.compensation.corruption import Cepstra

_NEEDED = {"use_energy": False, "htk_compat": False, "use_log_fbank": True, "use_power": True}


def log_mel_stage(streams: list[Stage], owner: object) -> Stage:
    if not streams:
        raise UserError(f"the feature settings of {owner} are unknown. Make the features with `steps-py make-feats`.")
    stage = streams[0]
    if len(streams) > 1 or stage.name not in ("mfcc", "fbank"):
        raise UserError(
            f"{owner} has {stage.name} features, which are not linear in log-Mel powers. Use mfcc or fbank."
        )
    if wrong := [name for name, value in _NEEDED.items() if stage.options.get(name, value) != value]:
        settings = " ".join(f"--{name.replace('_', '-')}={str(_NEEDED[name]).lower()}" for name in wrong)
        raise UserError(f"the features of {owner} are not linear in log-Mel powers. Make them with {settings}.")
    return stage


def cepstra_of(stage: Stage) -> "Cepstra":
    import numpy as np

    from steps_py.algorithms.compensation.corruption import Cepstra

    bands = stage.options["num_mel_bins"]
    if stage.name == "fbank":
        return Cepstra(np.eye(bands))
    return Cepstra.of_kaldi(stage.options["num_ceps"], bands, stage.options["cepstral_lifter"])
