from pathlib import Path

from steps_py.cli.parsing import step_command
from steps_py.jobs.launcher import Jobs
from steps_py.steps.gmm import train_triphones as triphones
from steps_py.steps.gmm.align import AlignStepOptions, align
from steps_py.steps.gmm.train_mono import MonoOptions, train_mono
from steps_py.steps.gmm.train_triphones import TriphoneArguments
from steps_py.steps.gmm.triphone_options import DeltaOptions, LdaMlltOptions, SatOptions

TRIPHONE_USAGE = "LEAVES GAUSSIANS DATA LANG ALIGNMENTS OUT"


@step_command("train-mono", "DATA LANG OUT")
def mono(data: Path, lang: Path, out: Path, options: MonoOptions, jobs: Jobs) -> None:
    """Train monophones from a flat start."""
    train_mono(data, lang, out, options, jobs)


@step_command("train-deltas", TRIPHONE_USAGE)
def deltas(
    leaves: int, gaussians: int, data: Path, lang: Path, ali: Path, out: Path, options: DeltaOptions, jobs: Jobs
) -> None:
    """Train triphones on features with deltas."""
    triphones.train_deltas(TriphoneArguments(leaves, gaussians, data, lang, ali, out), options, jobs)


@step_command("train-lda-mllt", TRIPHONE_USAGE)
def lda(
    leaves: int, gaussians: int, data: Path, lang: Path, ali: Path, out: Path, options: LdaMlltOptions, jobs: Jobs
) -> None:
    """Train triphones on spliced features, with LDA and MLLT."""
    triphones.train_lda_mllt(TriphoneArguments(leaves, gaussians, data, lang, ali, out), options, jobs)


@step_command("train-sat", TRIPHONE_USAGE)
def sat(
    leaves: int, gaussians: int, data: Path, lang: Path, ali: Path, out: Path, options: SatOptions, jobs: Jobs
) -> None:
    """Train triphones with a transform for each speaker."""
    triphones.train_sat(TriphoneArguments(leaves, gaussians, data, lang, ali, out), options, jobs)


@step_command("align", "DATA LANG MODEL OUT")
def alignments(data: Path, lang: Path, model: Path, out: Path, options: AlignStepOptions, jobs: Jobs) -> None:
    """Align transcripts with the audio."""
    align(data, lang, model, out, options, jobs)
