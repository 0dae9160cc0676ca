import gzip
import random
import shutil
import subprocess
import sys

import pytest
from helpers import command, rows, steps, table

from local.chime3 import lzw
from local.common.wsj_text import normalise, pronounce

PREPARE = [sys.executable, "-m", "local.chime3.prepare"]


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    root = tmp_path_factory.mktemp("chime3")
    command(sys.executable, "-m", "local.demo.prepare", "--voices", 10, "--utterances", 6, root)
    steps("subset-data", root / "test_clean", 4, root / "test")
    steps("add-noise", "--noise", "pink,hum", "--snrs", -30, root / "test", root / "loud")
    command(sys.executable, "-m", "local.common.split_noise", root / "loud/wav", root / "noise")
    steps("prepare-lang", root / "dict", "<UNK>", root / "lang")
    steps("format-lm", "--text", root / "train_clean", "--order", 2, root / "lang", root / "lm")
    sets = [root / "train_clean", root / "dev_clean", root / "test"]
    options = ["--snr", 15, "--num-rooms", 1, "--background-seconds", 8]
    words = [*options, *sets, root / "lm/lm.arpa.gz", root / "noise", root / "my CHiME3"]
    command(sys.executable, "-m", "local.chime3.standin", *words)
    return root / "my CHiME3"


def test_the_whole_recipe(corpus, tmp_path):
    for path in corpus.glob("data/audio/16kHz/isolated/dt05_*/*.CH4.wav"):
        (folder := tmp_path / "own" / path.parent.name).mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, folder / path.name.replace(".CH4", ""))
    # One set of each part keeps the number of commands down.
    shutil.copytree(corpus, corpus := tmp_path / "my copy", ignore=shutil.ignore_patterns("dt05*simu*", "et05*simu*"))
    steps("recipe", "chime3", recipe := tmp_path / "recipe")
    small = ["--leaves", 100, "--gaussians", 300, "--networks", "laptop", "--epochs", 2, "--best-epochs", 2, "--nj", 1]
    small += ["--spaces", "mel", "--exemplars", 400]
    output = command(recipe / "run.sh", "--corpus", corpus, "--enhanced", tmp_path / "own", *small)
    summary = {row["system"]: row for row in rows(recipe / "exp/report/summary.csv")}
    assert {"srp-mvdr+dnn", "srp-mvdr+mel+adaptive+cnn-dnn", "mask-mvdr+conformer+rescore", "own+sat"} <= summary.keys()
    assert float(summary["srp-mvdr+sat"]["et05_real"]) < 60 and "pruned by" in output
    weights = {(row["system"], row["lm_weight"], row["penalty"]) for row in rows(recipe / "exp/report/results.csv")}
    assert len(weights) == len({system for system, *_ in weights})  # one weight serves all of a system's sets
    assert table(recipe / "data/dt05_real_noisy/utt2spk")["D00_D00C0000_BUS.CH5_REAL"] == "D00"
    assert "D00_D00C0000_BUS_REAL" in table(recipe / "data/dt05_real_srp-mvdr/text")


def test_a_partial_copy(corpus, tmp_path):
    """No et05, WSJ0, embedded audio, backgrounds, annotations of dt05 or channel 2; a file gone; CRLF."""
    gone = shutil.ignore_patterns("et05*", "WSJ0", "embedded", "backgrounds", "*.CH2.wav", "dt05*.json")
    shutil.copytree(corpus, copy := tmp_path / "CHiME3", ignore=gone)
    next(copy.rglob("dt05_bus_real/D00_D00C0000_BUS.CH5.wav")).unlink()
    dots = copy / "data/transcriptions/dt05_real.dot_all"
    dots.write_bytes(b"\xef\xbb\xbf" + b"\r\n".join(reversed(dots.read_bytes().splitlines())))
    assert "--lm" in command(*PREPARE, tmp_path, tmp_path / "data", ok=False)
    output = command(*PREPARE, "--lm", corpus.parent / "lm/lm.arpa.gz", tmp_path, tmp_path / "data")
    assert "CH2 in 6, CH5 in 1" in output and "exemplar stages are skipped" in output
    command(*PREPARE, corpus, tmp_path / "whole")
    for name in ("dt05_real_noisy", "tr05_simu_noisy"):
        assert table(tmp_path / "data" / name / "text") == table(tmp_path / "whole" / name / "text")
    steps("beamform", "--method", "srp-mvdr", tmp_path / "data/dt05_real_array", tmp_path / "beamformed")
    assert len(table(tmp_path / "beamformed/text")) == 6


@pytest.mark.parametrize("channels", [["CH3"], ["CH1", "CH6"]])
def test_the_tracks_of_chime4(corpus, tmp_path, channels):
    shutil.copytree(corpus, copy := tmp_path / "CHiME4")
    for path in (
        path for channel in channels for path in copy.glob(f"data/audio/16kHz/isolated/dt05*/*.{channel}.wav")
    ):
        (folder := path.parents[2] / f"isolated_{len(channels)}ch_track" / path.parent.name).mkdir(
            parents=True, exist_ok=True
        )
        path.rename(folder / (path.name if len(channels) > 1 else path.name.replace(".CH3", "")))
    command(*PREPARE, "--track", len(channels), copy, tmp_path / "data")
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
