"""A step destroys only what it wrote itself and nobody has changed since."""

import os
from pathlib import Path

import pytest
from helpers import refused, small_data, steps, table, write

from steps_py.errors import UserError
from steps_py.jobs.logs import LogFolder
from steps_py.jobs.output import StepOutput
from steps_py.jobs.step import open_step, publish_files


def texts(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and ".steps" not in path.parts)
    return {str(path.relative_to(folder)): path.read_text() for path in files}


def test_our_unchanged_files_go_and_all_else_stays_or_is_kept(tmp_path):
    publish_files("step", tmp_path, {"a": "1", "sub/b": "1", "sub/c": "1", "gone/d": "1"})
    write(tmp_path / "sub", c="edited", notes="mine")
    write(tmp_path, new="in the way")
    publish_files("step", tmp_path, {"sub/c": "2", "new": "2"})
    assert texts(tmp_path) == {
        "sub/c": "2",
        "new": "2",
        "sub/notes": "mine",
        ".backup/1/sub/c": "edited",
        ".backup/1/new": "in the way",
    }
    assert not (tmp_path / "gone").exists()


def test_an_edit_that_keeps_the_size_and_the_time_is_an_edit(tmp_path):
    publish_files("step", tmp_path, {"a": "ours"})
    before = (tmp_path / "a").stat()
    (tmp_path / "a").write_text("mine")
    os.utime(tmp_path / "a", ns=(before.st_atime_ns, before.st_mtime_ns))
    publish_files("step", tmp_path, {"a": "next"})
    assert texts(tmp_path) == {"a": "next", ".backup/1/a": "mine"}


@pytest.mark.parametrize(
    ("correctable", "expected"), [(True, {"a": "mine"}), (False, {"a": "1", ".backup/1/a": "mine"})]
)
def test_a_correction_stays_while_the_inputs_do(tmp_path, correctable, expected):
    publish_files("step", tmp_path, {"a": "1"}, correctable=correctable)
    write(tmp_path, a="mine")
    publish_files("step", tmp_path, {"a": "1"}, correctable=correctable)
    assert texts(tmp_path) == expected


def test_nothing_is_deleted_through_a_link(tmp_path):
    out = tmp_path / "out"
    publish_files("step", out, {"sub/a": "1", "link": write(tmp_path / "target", kept="mine")})
    (out / "sub").rename(tmp_path / "other disk")
    (out / "sub").symlink_to(tmp_path / "other disk")
    publish_files("step", out, {"b": "2"})
    assert texts(tmp_path / "other disk") == {"a": "1"} and texts(tmp_path / "target") == {"kept": "mine"}
    assert not os.path.lexists(out / "link")


def test_an_input_is_not_moved_even_if_it_is_given_by_a_link(tmp_path):
    out = write(tmp_path / "out", done="the input")
    (tmp_path / "link").symlink_to(out / "done")
    with (
        pytest.raises(UserError, match="would destroy the input"),
        open_step("step", StepOutput(out, "done", sources=[tmp_path / "link"]), {}, {}),
    ):
        pass
    assert texts(out) == {"done": "the input"}


def test_logs_of_other_tools_and_annotated_ones_are_kept(tmp_path):
    def run(text):
        logs = LogFolder(tmp_path)
        logs.start(["decode.1.log"])
        (tmp_path / "decode.1.log").write_text(text)
        logs.finish()

    (tmp_path / "decode.1.log").write_text("upstream's")
    run("first")
    run("second")
    (tmp_path / "decode.1.log").write_text("second, with my notes")
    run("third")
    kept = {name: text for name, text in texts(tmp_path).items() if name.endswith(".log")}
    assert kept == {
        "decode.1.log": "third",
        ".backup/1/decode.1.log": "upstream's",
        ".backup/2/decode.1.log": "second, with my notes",
    }


def test_folders_that_are_merely_named_like_ours_stay(tmp_path):
    data = small_data(tmp_path / "data/split2")
    for name in ("wav.scp", "utt2spk", "text"):
        (data / name).rename(data.parent / name)
    write(data.parent / "feats", notes="mine")
    write(data.parent / "split4/1", utt2spk="upstream's copy")
    steps("fix-data", data.parent)
    steps("make-feats", "--nj", 1, data.parent)
    assert all(Path(path).exists() for path in table(data.parent / "wav.scp").values())
    assert (data.parent / "feats/notes").exists()
    assert (data.parent / ".backup/1/split4/1/utt2spk").exists() and not (data.parent / "split4").exists()


def test_recordings_in_the_output_folder_are_not_replaced_by_their_enhanced_copies(tmp_path):
    data = small_data(tmp_path / "out/wav")
    before = {path: path.read_bytes() for path in data.glob("*.wav")}
    assert "would destroy the input" in refused("denoise", "--nj", 1, data, tmp_path / "out")
    assert before == {path: path.read_bytes() for path in data.glob("*.wav")}


def test_make_data_takes_its_own_corrected_text_as_the_transcripts(tmp_path):
    audio, out = small_data(tmp_path / "audio", speakers=1), tmp_path / "out"
    steps("make-data", "--nj", 1, audio, audio / "text", out)
    write(out, text="s0-u0 CORRECTED\ns0-u1 TOO\n")
    steps("make-data", "--nj", 1, audio, out / "text", out)
    assert list(table(out / "text").values()) == list(table(out / ".backup/1/text").values()) == ["CORRECTED", "TOO"]
