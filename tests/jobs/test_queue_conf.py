import pytest

from steps_py.errors import UserError
from steps_py.jobs.queue_conf import submit_command

CONF = """\ufeff# Kaldi's syntax\r
command qsub -v PATH -l arch=*64*\r
option mem=* -l mem_free=$0,ram_free=$0\r
option mem=0   # don't ask\r
\r
option num-threads=*\t-pe smp $0\r
default gpu=0\r
option gpu=0 -q all.q\r
option gpu=* -l gpu=$0 -q '*.q'\r
"""


@pytest.fixture
def conf(tmp_path):
    (tmp_path / "queue.conf").write_bytes(CONF.encode())
    return tmp_path / "queue.conf"


@pytest.mark.parametrize(
    ("resources", "flags"),
    [
        ({}, "-q all.q"),
        ({"mem": "0", "gpu": "2"}, "-l gpu=2 -q *.q"),
        ({"mem": "4G", "num_threads": "3"}, "-l mem_free=4G,ram_free=4G -pe smp 3 -q all.q"),
    ],
)
def test_options_become_flags(conf, resources, flags):
    assert submit_command(conf, resources) == ["qsub", "-v", "PATH", "-l", "arch=*64*", *flags.split()]


def test_mistakes(conf):
    with pytest.raises(UserError, match="does not describe --time 1"):
        submit_command(conf, {"time": "1"})
    conf.write_text("command qsub\nopton mem=*\n")
    with pytest.raises(UserError, match="line 2"):
        submit_command(conf, {})
