"""adapt: decode with Gaussians that were adapted to each speaker or utterance."""

from pathlib import Path

from steps_py.errors import UserError
from steps_py.jobs.launcher import Jobs
from steps_py.recognition.adaptation_options import AdaptOptions
from steps_py.steps.adaptation.adapt_to_labels import adapt_to_labels
from steps_py.steps.adaptation.adapt_to_noise import adapt_to_noise
from steps_py.steps.decoding.decoding import Decoding


def adapt(
    graph_dir: Path,
    data_dir: Path,
    labels: Path | None,
    out: Path,
    model_dir: Path | None,
    options: AdaptOptions,
    jobs: Jobs,
) -> None:
    decoding = Decoding(graph_dir, data_dir, model_dir or _usual_model_dir(labels, out))
    decoding.model.require_gmm("adapt")
    if options.method in ("vts", "pmc", "missing-data"):
        adapt_to_noise(decoding, out, options, jobs)
    elif labels:
        adapt_to_labels(decoding, labels, out, options, jobs)
    else:
        raise UserError(
            f"--method {options.method} learns from a first pass or alignments. Give them before the output."
        )


def _usual_model_dir(labels: Path | None, out: Path) -> Path:
    """Alignments have a copy of their model, and a decode lies within its model's directory."""
    if labels and (labels / "final.mdl").exists():
        return labels
    return (labels or out).absolute().parent
