"""Warp factors for vocal tract length normalisation (VTLN), which a data directory may bring along."""

from steps_py.errors import UserError, some
from steps_py.kaldi.datadir import DataDir
from steps_py.recognition.features.options import FeatureOptions

LOWEST_WARP = 0.5
HIGHEST_WARP = 1.5


def read_warps(data: DataDir, options: FeatureOptions) -> dict[str, float]:
    """Each utterance's factor, or nothing. As in upstream's make_mfcc.sh, spk2warp comes before utt2warp."""
    if "spk2warp" not in data and "utt2warp" not in data:
        return {}
    name = "spk2warp" if "spk2warp" in data else "utt2warp"
    path = data.path / name
    if not options.is_kaldis:
        raise UserError(f"{path} asks for VTLN, which these {options.type} features do not have. Move the file away.")
    factors = data.numbers(name)
    if wrong := [key for key, factor in factors.items() if not LOWEST_WARP < factor < HIGHEST_WARP]:
        raise UserError(f"{path}: the factor of {some(wrong)} must be between {LOWEST_WARP} and {HIGHEST_WARP}.")
    if name == "spk2warp":
        return {key: factors[data.utt2spk[key]] for key in data.utterances}
    return {key: factors[key] for key in data.utterances}
