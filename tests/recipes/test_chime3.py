import gzip
import random
import shutil
import subprocess

import pytest
from helpers import rows, steps, table, write
from recipe_runs import TINY_CONFORMER, copy_recipe, local_script, result_rows, run_recipe

from local.chime3 import lzw
from local.common.wsj_text import normalise, pronounce


def prepare(*words, **options):
    return local_script("chime3.prepare", *words, **options)


@pytest.fixture(scope="module")
def corpus(tiny_digits, noises, tmp_path_factory):
    root = tmp_path_factory.mktemp("chime3")
    local_script("common.split_noise", noises, root / "noise")
    steps("prepare-lang", "--nj", 1, tiny_digits / "dict", "<UNK>", root / "lang")
    steps("format-lm", "--nj", 1, "--text", tiny_digits / "train_clean", "--order", 2, root / "lang", root / "lm")
    for name in ("dev", "test"):
        steps("subset-data", tiny_digits / f"{name}_clean", 3, root / name)
    sets = [tiny_digits / "train_clean", root / "dev", root / "test"]
    options = ["--snr", 20, "--num-rooms", 1, "--background-seconds", 8]
    local_script("chime3.standin", *options, *sets, root / "lm/lm.arpa.gz", root / "noise", root / "my CHiME3")
    return root / "my CHiME3"


def test_the_whole_recipe(corpus, tmp_path):
    for path in corpus.glob("data/audio/16kHz/isolated/dt05_*/*.CH4.wav"):
        folder = tmp_path / "own" / path.parent.name
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, folder / path.name.replace(".CH4", ""))
    # One set of each part keeps the number of commands down.
    copy = shutil.copytree(corpus, tmp_path / "my copy", ignore=shutil.ignore_patterns("dt05*simu*", "et05*simu*"))
    recipe = copy_recipe("chime3", tmp_path / "recipe")
    (recipe / "conf/nnet/conformer-laptop.conf").write_text(TINY_CONFORMER)
    small = ["--leaves", 100, "--gaussians", 200, "--networks", "laptop", "--epochs", 1, "--best-epochs", 2]
    small += ["--spaces", "mel", "--exemplars", 200]
    output = run_recipe(recipe, "--corpus", copy, "--enhanced", tmp_path / "own", *small)
    summary = {row["system"]: row for row in rows(recipe / "exp/report/summary.csv")}
    assert {"srp-mvdr+dnn", "srp-mvdr+mel+adaptive+cnn-dnn", "mask-mvdr+conformer+rescore", "own+sat"} <= summary.keys()
    assert float(summary["srp-mvdr+sat"]["et05_real"]) < 60
    assert "pruned by" in output
    weights = {(row["system"], row["lm_weight"], row["penalty"]) for row in result_rows(recipe)}
    assert len(weights) == len({system for system, *_ in weights})  # one weight serves all of a system's sets
    assert table(recipe / "data/dt05_real_noisy/utt2spk")["D00_D00C0000_BUS.CH5_REAL"] == "D00"
    assert "D00_D00C0000_BUS_REAL" in table(recipe / "data/dt05_real_srp-mvdr/text")


def test_preparation_keeps_the_users_files(corpus, tmp_path):
    write(tmp_path, sets="mine", lm="mine", **{"header.wav": "mine"})
    write(tmp_path / "backgrounds/BUS", notes="mine")
    write(tmp_path / "dict", lexicon_txt="mine")
    for _ in range(2):
        prepare(corpus, tmp_path)
    assert sum(path.is_file() and path.read_bytes() == b"mine" for path in tmp_path.rglob("*")) == 5
    assert (tmp_path / "backgrounds/BUS/notes").exists()
    assert (tmp_path / "sets").read_text().startswith("tr05_real\n")


def test_a_partial_copy(corpus, tmp_path):
    """No et05, WSJ0, embedded audio, backgrounds, annotations of dt05 or channel 2; a file gone; CRLF."""
    gone = shutil.ignore_patterns("et05*", "WSJ0", "embedded", "backgrounds", "*.CH2.wav", "dt05*.json")
    shutil.copytree(corpus, copy := tmp_path / "CHiME3", ignore=gone)
    next(copy.rglob("dt05_bus_real/D00_D00C0000_BUS.CH5.wav")).unlink()
    dots = copy / "data/transcriptions/dt05_real.dot_all"
    dots.write_bytes(b"\xef\xbb\xbf" + b"\r\n".join(reversed(dots.read_bytes().splitlines())))
    assert "--lm" in prepare(tmp_path, tmp_path / "data", ok=False)
    output = prepare("--lm", corpus.parent / "lm/lm.arpa.gz", tmp_path, tmp_path / "data")
    assert "CH2 in 3, CH5 in 1" in output and "exemplar stages are skipped" in output
    prepare(corpus, tmp_path / "whole")
    for name in ("dt05_real_noisy", "tr05_simu_noisy"):
        assert table(tmp_path / "data" / name / "text") == table(tmp_path / "whole" / name / "text")
    steps("beamform", "--nj", 1, "--method", "srp-mvdr", tmp_path / "data/dt05_real_array", tmp_path / "beamformed")
    assert len(table(tmp_path / "beamformed/text")) == 3


@pytest.mark.parametrize("channels", [["CH3"], ["CH1", "CH6"]])
def test_the_tracks_of_chime4(corpus, tmp_path, channels):
    copy = shutil.copytree(corpus, tmp_path / "CHiME4")
    audio = copy / "data/audio/16kHz"
    for channel in channels:
        for path in audio.glob(f"isolated/dt05*/*.{channel}.wav"):
            folder = audio / f"isolated_{len(channels)}ch_track" / path.parent.name
            folder.mkdir(parents=True, exist_ok=True)
            path.rename(folder / (path.name if len(channels) > 1 else path.name.replace(".CH3", "")))
    prepare("--track", len(channels), copy, tmp_path / "data")
    for method in ("srp-mvdr", "mask-mvdr"):
        steps("beamform", "--nj", 1, "--method", method, tmp_path / "data/dt05_real_array", tmp_path / method)
    assert all("ch_track" in path for path in table(tmp_path / "data/dt05_real_noisy/wav.scp").values())


def test_wsj_conventions():
    spoken = r"[<door_slam] Mr\. I\. <the> the [cough] . ~ \%PERCENT \.POINT --DASH \,COMMA *NOUN* frag- [noise/]"
    assert " ".join(normalise(spoken)) == "MR. I. THE THE <NOISE> PERCENT POINT -DASH ,COMMA *NOUN* FRAG-"
    lexicon = {entry.word: " ".join(entry.phones) for entry in pronounce([*normalise(spoken), '"DOUBLE-QUOTE'])}
    assert lexicon[",COMMA"] == "K AA1 M AH0" and lexicon['"DOUBLE-QUOTE'].startswith("D AH1 B AH0 L K W")
    assert {"MR.", "I.", "-DASH"} <= lexicon.keys() and not {"*NOUN*", "FRAG-"} & lexicon.keys()


@pytest.mark.parametrize("size", [1, 700, 400_000])
def test_gzip_reads_our_lzw(size):
    content = bytes(random.Random(size).choices(b"abcdefghijklmnopqrstuvwxyz \n", k=size))
    assert subprocess.run(["gzip", "-dc"], input=lzw.compress(content), capture_output=True).stdout == content
    with pytest.raises(gzip.BadGzipFile):
        gzip.decompress(lzw.compress(content))
