"""From stored features to what a GMM sees: CMVN, then deltas or splicing and a matrix, then a speaker's transform."""

import shlex
from dataclasses import dataclass
from pathlib import Path

from steps_py.files import read_text, write_atomically
from steps_py.kaldi.chain import Stage
from steps_py.kaldi.programs import Command, reading

OPTION_FILES = ("cmvn_opts", "delta_opts", "splice_opts")


@dataclass(frozen=True)
class Processing:
    cmvn_opts: str = ""
    delta_opts: str = ""
    splice_opts: str = ""
    spliced: bool = False
    matrix: Path | None = None

    @staticmethod
    def of_model(directory: Path) -> "Processing":
        """Upstream's convention is the contract: option files, and `final.mat` for spliced features."""
        cmvn, delta, splice = (
            read_text(directory / n).strip() if (directory / n).exists() else "" for n in OPTION_FILES
        )
        matrix = directory.absolute() / "final.mat"
        return Processing(cmvn, delta, splice, matrix.exists(), matrix if matrix.exists() else None)

    def write_options(self, directory: Path) -> None:
        for name in ("cmvn_opts", "splice_opts" if self.spliced else "delta_opts"):
            write_atomically(directory / name, getattr(self, name) + "\n")

    def commands(self, shard: Path, transforms: Path | None = None) -> list[Command]:
        """A pipeline that writes the shard's features to its standard output."""
        tables = [f"--utt2spk=ark:{shard}/utt2spk", f"scp:{shard}/cmvn.scp", f"scp:{shard}/feats.scp"]
        program, options = ("splice-feats", self.splice_opts) if self.spliced else ("add-deltas", self.delta_opts)
        commands: list[Command] = [
            ["apply-cmvn", *shlex.split(self.cmvn_opts), *tables, "ark:-"],
            [program, *shlex.split(options), "ark:-", "ark:-"],
        ]
        if self.matrix:
            commands.append(["transform-feats", self.matrix, "ark:-", "ark:-"])
        if transforms:
            commands.append(by_speaker(shard, transforms, "ark:-"))
        return commands

    def specifier(self, shard: Path, transforms: Path | None = None) -> str:
        return f"ark,s,cs:{reading(*self.commands(shard, transforms))}"

    def stages(self) -> list[Stage]:
        stages = [Stage("cmvn", {"flags": self.cmvn_opts})]
        if not self.spliced:
            return [*stages, Stage("deltas", {"flags": self.delta_opts})]
        return [
            *stages,
            Stage("splice", {"flags": self.splice_opts}),
            Stage.of("transform", files={"matrix": self.matrix} if self.matrix else {}),
        ]


def by_speaker(shard: Path, transforms: Path, source: str) -> Command:
    return ["transform-feats", f"--utt2spk=ark:{shard}/utt2spk", f"ark:{transforms}", source, "ark:-"]
