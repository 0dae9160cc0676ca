import json
import subprocess
import sys

import sample_step
from helpers import command, refused, small_data, steps

from steps_py.files import to_json
from steps_py.jobs import worker
from steps_py.jobs.task import Task, call


def test_a_task_runs_in_a_fresh_process(tmp_path):
    task = Task("t", call(sample_step.shell, "echo abc"), tmp_path / "folder", tmp_path / "log", tmp_path)
    (tmp_path / "batch").write_bytes(b"\n" + to_json(task))
    subprocess.run([*worker.COMMAND, tmp_path / "batch", "2"], check=True)
    assert (task.status().value, task.status().files) == (4, {"result": 4})


def test_a_changed_or_damaged_step_is_redone_and_leaves_what_is_not_its_own(tmp_path):
    sample, out = [sys.executable, "-m", "sample_step"], tmp_path / "out"
    command(*sample, "local", out, "echo 1", "echo 2")
    (out / "notes").write_text("mine")
    assert "up to date" in command(*sample, "local --max-jobs-run 1", out, "echo 1", "echo 2")
    command(*sample, "local", out, "echo 3")
    assert not (out / "2").exists()
    (out / "1").unlink()
    command(*sample, "local", out, "echo 3")
    assert [(out / name).read_text() for name in ("1", "notes")] == ["3\n", "mine"]


def test_features_go_when_their_audio_is_remade(tmp_path):
    data, out = small_data(tmp_path / "data"), tmp_path / "out"
    steps("add-noise", data, out)
    steps("make-feats", out)
    steps("add-noise", "--seed", 1, data, out)
    assert not any((out / name).exists() for name in ("feats.scp", "cmvn.scp", "feats", ".backup"))


def test_a_record_from_elsewhere_cannot_delete_other_files_or_be_misread(tmp_path):
    data, out = small_data(tmp_path / "data"), tmp_path / "out"
    steps("subset-data", data, 1, out)
    record = json.loads((out / ".steps/main.json").read_text())
    (out / ".steps/main.json").write_text(
        json.dumps(record | {"files": [*record["files"], "../data/text", str(data / "utt2spk"), "."]})
    )
    steps("subset-data", data, 2, out)
    steps("validate-data", data)
    (out / ".steps/main.json").write_text(json.dumps(record | {"version": 99}))
    assert "later release" in refused("subset-data", data, 3, out)


def test_the_output_of_another_step_is_set_aside_rather_than_deleted(tmp_path):
    data, out = small_data(tmp_path / "data"), tmp_path / "out"
    steps("denoise", data, out)
    assert "moved to" in steps("subset-data", data, 1, out)
    assert len(list(out.glob(".backup/1/wav/*"))) == 4 and not (out / "wav").exists()
