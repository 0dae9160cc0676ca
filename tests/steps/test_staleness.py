"""Nothing outlives what it was made from."""

import os
import shutil
from pathlib import Path

import pytest
from helpers import command, refused, rows, steps, table, write


@pytest.fixture(scope="module")
def original(digits, tmp_path_factory):
    """An experiment with relative paths throughout but for its features, so that each test can work in a copy."""
    root = tmp_path_factory.mktemp("original")
    shutil.copytree(digits / "mono", root / "exp/m", ignore=shutil.ignore_patterns("decode_*", "log", "*.gz"))
    for name in ("dev", "test"):
        steps("subset-data", digits / name, 4, root / name)
    steps("decode", "--nj", 1, "exp/m/graph", "dev", "exp/m/dev", cwd=root)
    steps("decode", "--nj", 1, "--dev", "exp/m/dev", "exp/m/graph", "test", "exp/m/test", cwd=root)
    return root


@pytest.fixture
def copy(original, tmp_path, monkeypatch):
    shutil.copytree(original, tmp_path / "copy", copy_function=shutil.copyfile)
    monkeypatch.chdir(tmp_path / "copy")
    return tmp_path / "copy"


def reported(root):
    steps("report", "exp")
    return [row["set"] for row in rows(root / "exp/report/results.csv")]


def test_a_moved_experiment_with_new_file_times_is_not_stale(copy):
    assert reported(copy) == ["dev", "test"]
    output = steps("decode", "--nj", 1, "m/graph", "../test", "m/test", cwd=copy / "exp")
    assert "decode m/test: up to date" in output and "chosen on dev" in output


def retrain(root):
    command("gmm-boost-silence", "--boost=2", 1, root / "exp/m/final.mdl", root / "exp/m/final.mdl")


def change_graph(root):
    command("fstconvert", "--fst_type=vector", root / "exp/m/graph/HCLG.fst", root / "exp/m/graph/HCLG.fst")


def change_words(root):
    words = root / "exp/m/graph/words.txt"
    words.write_text(words.read_text().replace("ONE ", "WON "))


def swap_values(path):
    entries = table(path)
    path.write_text("".join(f"{key} {value}\n" for key, value in zip(entries, reversed(entries.values()), strict=True)))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (retrain, "the model in"),
        (change_graph, "HCLG.fst changed"),
        (change_words, "words.txt changed"),
        (lambda root: swap_values(root / "test/feats.scp"), "the features of"),
        (lambda root: swap_values(root / "test/wav.scp"), "the audio of"),
    ],
)
def test_score_and_pack_refuse_a_decode_whose_origin_changed(copy, change, cause):
    change(copy)
    assert cause in refused("score", "test", "exp/m/graph", "exp/m/test")
    assert cause in refused("pack", "exp/m/test", "system")


def test_the_report_leaves_out_what_is_stale_and_says_so(copy):
    swap_values(copy / "test/text")
    assert reported(copy) == ["dev"]
    assert "m/test: the transcripts of test have changed" in (copy / "exp/report/index.html").read_text()
    retrain(copy)
    assert "every result" in refused("report", "exp")
    assert not rows(copy / "exp/report/results.csv")


def test_weights_go_with_the_dev_errors_that_chose_them(copy):
    swap_values(copy / "dev/text")
    steps("score", "--nj", 1, "dev", "exp/m/graph", "exp/m/dev")
    assert "which chose the weights" in refused("pack", "exp/m/test", "system")


def test_another_vocabulary_is_refused_even_when_the_graph_is_gone(copy):
    shutil.move(copy / "exp/m/graph", copy / "lang")
    assert "%WER" in steps("score", "--nj", 1, "dev", "lang", "exp/m/dev")
    (copy / "lang/words.txt").write_text((copy / "lang/words.txt").read_text().replace("ONE ", "WON "))
    assert "another words.txt" in refused("score", "dev", "lang", "exp/m/dev")


def test_a_noisy_copy_of_the_test_set_is_no_dev_set(digits, copy):
    clean = "".join(f"{key}\n" for key in table(copy / "test/utt2uniq").values())
    steps("subset-data", "--utt-list", write(copy, keys=clean) / "keys", digits / "test_clean", "clean")
    steps("make-feats", "--nj", 1, "--use-energy=false", "clean")
    output = steps("decode", "--nj", 1, "--dev", "exp/m/test", "exp/m/graph", "clean", "exp/m/clean")
    assert "chosen on this set" in output


def test_a_subset_knows_that_its_audio_has_changed(digits, tmp_path):
    audio = table(digits / "test/wav.scp")
    for key in list(audio)[:2]:
        shutil.copyfile(audio[key], tmp_path / f"{key}.wav")
    steps("make-data", "--nj", 1, tmp_path, tmp_path / "all")
    steps("make-feats", "--nj", 1, "--use-energy=false", tmp_path / "all")
    steps("subset-data", "--first", tmp_path / "all", 1, tmp_path / "part")
    [(key, path)] = table(tmp_path / "part/wav.scp").items()
    before = Path(path).stat()
    with Path(path).open("r+b") as file:
        file.seek(1000)
        file.write(b"\1\2")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    decode = [
        "decode",
        "--nj",
        1,
        "--model-dir",
        digits / "mono",
        digits / "mono/graph",
        tmp_path / "part",
        tmp_path / "d",
    ]
    assert f"the audio of {key} has changed" in refused(*decode)
    assert f"the audio of {key} has changed" in refused("validate-data", "--no-text", tmp_path / "part")
    Path(path).unlink()  # features serve without their audio
    steps(*decode)


def test_statistics_do_not_outlive_a_change_of_speaker(digits, tmp_path):
    first, second, third = list(table(digits / "test/wav.scp").values())[:3]
    write(tmp_path, wav_scp=f"a {first}\nb {second}\nc {third}\n", utt2spk="a ann\nb ann\nc bob\n")
    steps("make-feats", "--nj", 1, tmp_path)
    write(tmp_path, utt2spk="a ann\nb bob\nc bob\n", spk2utt="ann a\nbob b c\n")
    assert "the speaker of b has changed" in refused("validate-data", "--no-text", tmp_path)
    steps("make-feats", "--nj", 1, tmp_path)
    steps("validate-data", "--no-text", tmp_path)
