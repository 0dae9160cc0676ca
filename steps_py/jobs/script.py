"""The shell script that runs one task of a batch on another host."""

import os
import shlex
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from steps_py.files import to_json, write_atomically
from steps_py.jobs import worker
from steps_py.jobs.array import Resources
from steps_py.jobs.task import PREFIX_VARIABLE, Task
from steps_py.options import JOB_POSITION_VARIABLE

# Schedulers pass on little of the environment; these decide which Kaldi, Python code and BLAS kernels run.
INHERITED = (
    "PATH",
    "KALDI_ROOT",
    "LD_LIBRARY_PATH",
    "PYTHONPATH",
    "OPENBLAS_CORETYPE",
    "OPENBLAS_L2_SIZE",
    PREFIX_VARIABLE,
)


@dataclass(frozen=True)
class JobScript:
    text: str
    batch: Path

    def explain(self, position: int, fault: str) -> str:
        """Add what the job printed before its task took over, such as an error in path.sh."""
        output = self.batch.with_suffix(f".{position + 1}.out")
        lines = output.read_text(errors="replace").splitlines() if output.exists() else []
        return "\n  ".join([fault, *lines[-3:]])


def job_script(tasks: Sequence[Task], spool: Path, index_variable: str, resources: Resources) -> JobScript:
    batch = spool / f"batch-{uuid.uuid4().hex[:8]}.jsonl"
    write_atomically(batch, b"".join(to_json(task) + b"\n" for task in tasks))
    settings = {name: os.environ[name] for name in INHERITED if name in os.environ}
    lines = [
        "#!/bin/bash",
        f"steps_py_index=${index_variable}; set --",
        f'exec </dev/null >{shlex.quote(str(batch.with_suffix("")))}."$steps_py_index".out 2>&1',
        f"cd {shlex.quote(str(tasks[0].cwd))} || exit 1",
        *(f"export {name}={shlex.quote(value)}" for name, value in settings.items()),
        "if [ -f path.sh ]; then . ./path.sh; fi",
        *(f"export {name}={value}" for name, value in resources.environment().items()),
        f"export {JOB_POSITION_VARIABLE}=$((steps_py_index - 1))",
        f'exec {shlex.join([*worker.COMMAND, str(batch)])} "$steps_py_index"',
    ]
    return JobScript("\n".join(lines) + "\n", batch)
