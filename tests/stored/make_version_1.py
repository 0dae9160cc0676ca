"""Make version_1.tar.xz: a tiny experiment with every format that release 0.1.0 stored.

The archive is only worth something as long as that release writes it, so give a checkout of commit 0d3414a.
"""

import argparse
import csv
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import soundfile
from scipy.signal import resample_poly

ARCHIVE = Path(__file__).with_name("version_1.tar.xz")
# Tables hold absolute paths. The test puts the real place in for this one.
PLACE = Path("/tmp/version_1")
RATE = 8000
LEXICON = {"<UNK>": "SIL", "ONE": "W AH N", "TWO": "T UW", "SIX": "S IH K S"}
SPOKEN = ["ONE", "TWO", "SIX"]
MICROPHONES = """
microphones = [[-0.05, 0.0, 0.0], [0.05, 0.0, 0.0]]
talker = { x = [-0.1, 0.1], y = [-0.1, 0.1], z = [0.3], step = 0.1 }
"""

# One command on each line.
RECIPE = """
make-data --speaker folder audio/train data/train
make-data --speaker folder audio/dev data/clean
add-noise --noise pink --snrs 20 --keep-ids true data/clean data/dev
subset-data --drop-features data/train data/noise_source
add-noise --noise pink --snrs=-20 data/noise_source data/noise
prepare-lang data/dict <UNK> data/lang
format-lm --word-loop data/lang data/loop
format-lm --text data/train data/lang data/ngram

make-exemplars --speech-exemplars 48 --noise-exemplars 24 --frames 3 data/train data/noise exp/exemplars
enhance-exemplar --rounds 2 --gain-floor 0.7 exp/exemplars data/dev data/enhanced
subset-data data/clean 1 data/one
simulate-array --geometry ./pair.toml --snrs 25 --num-rooms 1 --max-t60 0.2 --lead-in 0.3 data/one data/array
beamform data/array data/beamformed
denoise --method wiener --gain-floor 0.5 data/beamformed data/denoised
make-feats --sample-frequency 8000 --use-energy=false data/train
make-feats --sample-frequency 8000 --use-energy=false data/dev
make-feats --sample-frequency 8000 --use-energy=false data/enhanced
make-feats --sample-frequency 8000 --use-energy=false data/denoised

train-mono --totgauss 60 --cmvn-opts=--norm-means=false data/train data/lang exp/mono
train-lda-mllt --dim 12 --num-iters 6 40 60 data/train data/lang exp/mono exp/lda
train-sat --num-iters 7 40 60 data/train data/lang exp/lda exp/sat
train-nnet --network experts --set streams=[7,6] --set width=16 --set context=2 --set subsampling=3 --epochs 30 \
  --batch-frames 600 --learning-rate 0.01 --precision float32 data/train data/lang exp/mono exp/network
train-prior --num-gauss 8 data/train exp/prior
make-graph data/loop exp/mono exp/mono/graph
make-graph data/loop exp/sat exp/sat/graph
make-graph data/loop exp/network exp/network/graph

compensate --method vps exp/prior data/dev data/compensated
paste-feats data/dev data/enhanced data/pasted
forward --output posteriors exp/network data/dev data/posteriors
align data/dev data/lang exp/mono exp/aligned

decode exp/mono/graph data/dev exp/mono/decode
decode exp/sat/graph data/dev exp/sat/decode
decode exp/network/graph data/dev exp/network/decode
decode --model-dir exp/mono exp/mono/graph data/enhanced exp/enhanced/decode
decode --model-dir exp/mono exp/mono/graph data/denoised exp/beamformed/decode
decode --model-dir exp/mono exp/mono/graph data/compensated exp/compensated/decode
adapt --model-dir exp/mono --classes 2 --min-frames 100 exp/mono/graph data/enhanced exp/enhanced/decode exp/mllr/decode
adapt --model-dir exp/sat --method map exp/sat/graph data/dev exp/sat/decode exp/map/decode
adapt --model-dir exp/mono --method vts exp/mono/graph data/dev exp/vts/decode
adapt --model-dir exp/mono --classes 2 exp/mono/graph data/dev exp/aligned exp/supervised/decode
make-graph --lattices exp/network/decode data/lang exp/sat exp/second/graph
decode --model-dir exp/sat exp/second/graph data/dev exp/second/decode
combine --method mbr data/dev data/loop exp/mllr/decode exp/second/decode exp/mbr/decode
combine --method full data/dev exp/network/graph data/posteriors exp/full/decode
rescore data/loop data/ngram data/dev exp/mono/decode exp/rescored/decode

pack exp/mbr/decode systems/mbr
pack exp/beamformed/decode systems/beamformed
pack exp/vts/decode systems/vts
pack exp/map/decode systems/map
"""
# A record knew features by the paths and times of their archives, so only this one holds after a move.
PORTABLE_DECODE = "decode --model-dir exp/sat exp/sat/graph data/dev exp/portable/decode"
# What each system transcribes. The words and times go to transcribed/SYSTEM.ctm.
TRANSCRIBED = {"mbr": "data/dev", "beamformed": "data/array", "vts": "data/dev", "map": "data/dev"}
# These only serve to make the rest, and would double the size.
LEFT_OUT = [
    "audio",
    "data/train",
    "data/noise_source",
    "data/noise",
    "data/clean",
    "data/one",
    "data/beamformed",
    "data/denoised/wav",
    "exp/lda",
    "exp/*/fsts.*.gz",
    "**/log",
]


def read_voices(bank):
    """Each voice's words, at our rate."""
    samples, rate = soundfile.read(bank / "words.ogg")
    voices = {}
    for row in csv.DictReader((bank / "index.tsv").read_text().splitlines(), delimiter="\t"):
        word = samples[int(row["start"]) : int(row["end"])]
        voices.setdefault(row["voice"], {})[row["word"]] = resample_poly(word, RATE, rate)
    return list(voices.values())


def write_utterances(folder, voice, count, rng):
    folder.mkdir(parents=True)
    for number in range(count):
        words = rng.permutation(SPOKEN)
        pieces = [np.zeros(RATE // 5)]
        for word in words:
            pieces += [voice[word] * rng.uniform(0.2, 0.4), np.zeros(RATE // 10)]
        samples = np.concatenate(pieces)
        soundfile.write(folder / f"{number}.wav", samples + rng.normal(0, 2e-3, len(samples)), RATE)
        (folder / f"{number}.txt").write_text(" ".join(words))


def write_inputs(release):
    rng = np.random.default_rng(0)
    voices = read_voices(release / "local/word_bank")
    for number in range(6):
        write_utterances(PLACE / f"audio/train/v{number}", voices[number], 6, rng)
    # Kaldi estimates a speaker's transform only from 5 s of speech on.
    write_utterances(PLACE / "audio/dev/v0", voices[0], 5, rng)

    phones = set(" ".join(LEXICON.values()).split()) - {"SIL"}
    dictionary = PLACE / "data/dict"
    dictionary.mkdir(parents=True)
    (dictionary / "lexicon.txt").write_text("".join(f"{word} {sounds}\n" for word, sounds in LEXICON.items()))
    (dictionary / "nonsilence_phones.txt").write_text("".join(f"{phone}\n" for phone in sorted(phones)))
    (dictionary / "silence_phones.txt").write_text("SIL\n")
    (dictionary / "optional_silence.txt").write_text("SIL\n")
    (PLACE / "pair.toml").write_text(MICROPHONES)


def run_step(release, words):
    """Returns what the step printed."""
    jobs = [] if words[0] in ("subset-data", "pack") else ["--nj", "1"]
    command = [sys.executable, "-m", "steps_py", words[0], *jobs, *words[1:]]
    environment = os.environ | {"PYTHONPATH": str(release)}
    return subprocess.run(command, cwd=PLACE, env=environment, check=True, stdout=subprocess.PIPE).stdout


def make_features_portable(data):
    """Give them relative paths, and the time that all files have in the archive."""
    for table in (data / "feats.scp", data / "cmvn.scp"):
        table.write_text(table.read_text().replace(f"{PLACE}/", ""))
    for archive in data.glob("feats/*/*"):
        os.utime(archive, (0, 0))


def make_experiment(release):
    write_inputs(release)
    for line in RECIPE.splitlines():
        if line:
            run_step(release, line.split())
    make_features_portable(PLACE / "data/dev")
    run_step(release, PORTABLE_DECODE.split())
    (PLACE / "transcribed").mkdir()
    for system, data in TRANSCRIBED.items():
        ctm = run_step(release, ["transcribe", "--format", "ctm", f"systems/{system}", data])
        (PLACE / f"transcribed/{system}.ctm").write_bytes(ctm)


def write_archive():
    left_out = set()
    for pattern in LEFT_OUT:
        left_out.update(PLACE.glob(pattern))

    def anonymous(member):
        if PLACE / member.name in left_out:
            return None
        return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)

    with tarfile.open(ARCHIVE, "w:xz") as archive:
        archive.add(PLACE, ".", filter=anonymous)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--release", type=Path, required=True, help="a checkout of the release")
    release = parser.parse_args().release.absolute()
    PLACE.mkdir()
    make_experiment(release)
    write_archive()
    shutil.rmtree(PLACE)


if __name__ == "__main__":
    main()
