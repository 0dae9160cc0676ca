"""The directory of an nnet3 or chain model, as upstream's training or its prepare_online_decoding.sh leaves it."""

from contextlib import suppress
from pathlib import Path

from steps_py.errors import UserError, require
from steps_py.kaldi.chain import Stage
from steps_py.kaldi.flag_files import Flags, find_from_recipe, read_flags

_NO_NORMALISATION = {"norm-means": "false", "norm-vars": "false"}


class Nnet3Dir:
    """A final.mat, splice_opts or delta_opts in it is left over from a GMM, and has no bearing on the features."""

    def __init__(self, path: Path) -> None:
        self.path = path
        # The paths in it are those of the machine that made the model, so only their last parts are used.
        online_conf = path / "conf/online.conf"
        self._online: Flags = read_flags(online_conf) if online_conf.exists() else {}

    def cmvn_flags(self) -> Flags:
        options_file = self.path / "cmvn_opts"
        if not options_file.exists():
            return self._named_in_online_conf("cmvn-config") if "cmvn-config" in self._online else _NO_NORMALISATION
        flags = read_flags(options_file)
        if "config" not in flags:
            return flags
        named = flags.pop("config")
        config = find_from_recipe(named, self.path)
        if not config:
            raise UserError(
                f"{options_file} names {named}, which is missing. Copy the recipe's to {self.path / named}."
            )
        return read_flags(config) | flags

    def global_statistics(self) -> Path | None:
        """What online CMVN starts from, if the model was trained with that."""
        if not (self.path / "online_cmvn").exists() and "cmvn-config" not in self._online:
            return None
        return require(self.path / "global_cmvn.stats", "The model uses online CMVN. Copy it from the extractor.")

    def features(self) -> list[Stage]:
        """As far as an online directory says how they are made."""
        kind = self._online.get("feature-type", "mfcc")
        if f"{kind}-config" not in self._online:
            return []
        flags = self._named_in_online_conf(f"{kind}-config")
        return [Stage(kind, {name.replace("-", "_"): _typed(value) for name, value in flags.items()})]

    def _named_in_online_conf(self, option: str) -> Flags:
        config = self.path / "conf" / Path(self._online[option]).name
        return read_flags(require(config, f"{self.path / 'conf/online.conf'} names it."))


def _typed(value: str) -> bool | float | str:
    if value.lower() in ("true", "t", "false", "f"):
        return value.lower().startswith("t")
    with suppress(ValueError):
        return float(value)
    return value
