import pytest
from helpers import STEPS, command, refused, steps


@pytest.mark.parametrize("kind", ["local", "sge", "slurm"])
def test_ranges_quoting_and_logs(request, tmp_path, kind):
    prefix = [] if kind == "local" else request.getfixturevalue("cluster").prefix
    words = [
        "--mem",
        "1G",
        "N=2:3",
        "--num-threads",
        "1",
        "my logs/N.log",
        "printf",
        "'%s-'",
        "a  N",
        'say "N"',
        "|",
        "cat",
        ">",
        "out.N",
    ]
    command(*prefix, *STEPS, "run", "--cmd", kind, *words, cwd=tmp_path)
    assert [path.read_text() for path in sorted(tmp_path.glob("out.*"))] == ['a  2-say "2"-', 'a  3-say "3"-']
    log = (tmp_path / "my logs/3.log").read_text()
    assert log.startswith("# printf") and "# Accounting: time=" in log and "# Ended (code 0)" in log
    assert sorted(path.name for path in (tmp_path / "my logs").iterdir()) == ["2.log", "3.log"]


def test_failures_and_picking_them_up(tmp_path):
    job = ["JOB=1:3", "log/JOB.log", "echo", "JOB", ">>", "ran", ";", "test", "JOB", "!=", "2", "-o", "-e", "mended"]
    output = refused("run", *job, cwd=tmp_path)
    assert "1 of 3" in output and "log/2.log" in output
    (tmp_path / "mended").touch()
    steps("run", "--pick", "failed", *job, cwd=tmp_path)
    assert sorted((tmp_path / "ran").read_text().split()) == ["1", "2", "2", "3"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["JOB=1:2", "log", "true"], "share the log"),
        (["JOB=0:2", "JOB", "true"], "start at 1"),
        (["log"], "usage"),
        (["JOB=1:1000000000000000000000", "JOB", "true"], "more than 100000 jobs"),
        (["--max-job-run", "2", "log", "true"], "local does not take --max-job-run"),
        (["--cmd", "local -q all.q", "log", "true"], "local does not take -q"),
    ],
)
def test_mistakes(tmp_path, words, message):
    assert message in refused("run", *words, cwd=tmp_path)


def test_options_for_a_scheduler_are_passed_over_locally(tmp_path):
    steps("run", "-pe", "smp", 2, "--config", "conf/queue.conf", "--mem", "1G", "log", "touch", "ran", cwd=tmp_path)
    assert (tmp_path / "ran").exists()
