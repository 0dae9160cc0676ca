import io
import subprocess

import numpy as np
import pytest

from steps_py.errors import UserError
from steps_py.kaldi.binary import read_matrices, write_matrix
from steps_py.kaldi.programs import Pipeline, output_of, run

FRAMES = np.array([[1, 2], [3, 5]], np.float32)


@pytest.fixture
def archive(tmp_path):
    with (tmp_path / "feats.ark").open("wb") as stream:
        write_matrix(stream, "u", 2, [FRAMES])
    return tmp_path / "feats.ark"


def test_double_precision_is_read(archive):
    content = output_of(["compute-cmvn-stats", f"ark:{archive}", "ark:-"])
    assert b"DM " in content
    [(key, statistics)] = read_matrices(io.BytesIO(content))
    assert key == "u" and statistics.tolist() == [[4, 7, 2], [10, 29, 0]]


def test_a_compressed_matrix_is_not_taken_for_a_plain_one(archive, tmp_path):
    run(["copy-feats", "--compress", f"ark:{archive}", f"ark:{tmp_path / 'small.ark'}"])
    with (tmp_path / "small.ark").open("rb") as stream, pytest.raises(UserError, match="uncompressed matrix"):
        list(read_matrices(stream))


@pytest.mark.parametrize(("status", "message"), [(0, "ends too soon"), (3, "sh exited with status 3")])
def test_a_cut_archive_is_blamed_on_the_program_that_failed(archive, status, message):
    writer = ["sh", "-c", f'head -c 20 "$0"; exit {status}', archive]
    with pytest.raises(UserError, match=message), Pipeline(writer, stdout=subprocess.PIPE) as pipeline:
        list(read_matrices(pipeline.stdout))
