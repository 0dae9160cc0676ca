from pathlib import Path

from steps_py.cli.parsing import step_command
from steps_py.jobs.launcher import Jobs
from steps_py.recognition.options import CompensateOptions
from steps_py.steps.compensation.compensate import compensate
from steps_py.steps.compensation.train_prior import PriorOptions, train_prior


@step_command("train-prior", "CLEAN_DATA PRIOR")
def prior(data: Path, out: Path, options: PriorOptions, jobs: Jobs) -> None:
    """Train the clean-speech mixture that compensate needs."""
    train_prior(data, out, options, jobs)


@step_command("compensate", "PRIOR IN OUT")
def features(prior_dir: Path, source: Path, out: Path, options: CompensateOptions, jobs: Jobs) -> None:
    """Estimate clean features from noisy ones."""
    compensate(prior_dir, source, out, options, jobs)
