"""Another directory's fMLLR transforms in one archive, whatever its number of jobs."""

from pathlib import Path

from steps_py.errors import UserError, some
from steps_py.jobs.step import Step
from steps_py.jobs.task import call
from steps_py.kaldi.datadir import DataDir
from steps_py.steps.gmm.alignment_tasks import TRANSFORMS, index_transforms


def joined_transforms(step: Step, files: list[Path], data: DataDir) -> Path | None:
    """None if there are no files. Otherwise they must cover every speaker of `data`."""
    if not files:
        return None
    joined = step.run_one("transforms", call(index_transforms, files))
    if missing := sorted(set(data.speakers) - set(joined.value)):
        raise UserError(f"{files[0].parent} has no transforms for {some(missing)}. Does it belong to {data.path}?")
    return joined.folder / TRANSFORMS
