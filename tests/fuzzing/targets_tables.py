"""A data directory's tables, through the steps that read them. No audio is opened, so no command in a table runs."""

import shutil

from fuzzing.fuzzer import Target

from steps_py.jobs.launcher import Jobs
from steps_py.kaldi.datadir import DataDir
from steps_py.kaldi.sources import read_sources
from steps_py.kaldi.tables import read_symbols
from steps_py.steps.data.combine import combine_data
from steps_py.steps.data.fix import FixOptions, fix_data
from steps_py.steps.data.subset import SubsetOptions, subset_data
from steps_py.steps.data.validate import ValidateOptions, validate_data

DATA = {
    "data/utt2spk": b"a-1 a\na-2 a\nb-1 b\n",
    "data/spk2utt": b"a a-1 a-2\nb b-1\n",
    "data/text": "a-1 ONE TWO\na-2 CAFÉ\nb-1 THREE\n".encode(),
    "data/wav.scp": b"r1 audio/r1.wav\nr2 audio/r2.flac\n",
    "data/segments": b"a-1 r1 0 1.5\na-2 r1 1.5 -1\nb-1 r2 0.25 2 1\n",
    "data/feats.scp": b"a-1 raw/1.ark:4\na-2 raw/1.ark:90[0:9]\nb-1 raw/2.ark:4\n",
    "data/cmvn.scp": b"a raw/cmvn.ark:2\nb raw/cmvn.ark:250\n",
    "data/utt2dur": b"a-1 1.5\na-2 0.5\nb-1 1.75\n",
    "data/utt2num_frames": b"a-1 148\na-2 48\nb-1 173\n",
    "data/utt2uniq": b"a-1 x\na-2 x\nb-1 y\n",
    "data/utt2snr": b"a-1 10\na-2 -5\nb-1 10\n",
    "data/spk2gender": b"a f\nb m\n",
    "data/spk2warp": b"a 0.9\nb 1.1\n",
    "data/reco2dur": b"r1 2\nr2 2.5\n",
    "data/reco2file_and_channel": b"r1 call A\nr2 call B\n",
    "data/stm": b";; a comment\ncall A a 0 1.5 <o,f0,female> ONE TWO\ncall B b 0.25 2 THREE\n",
    "data/accents": b"a north\nb south\n",
}


def validate(folder):
    validate_data(folder / "data", ValidateOptions(no_wav=True), Jobs(1))


def locate_audio(folder):
    data = DataDir(folder / "data")
    return read_sources(data), data.archives, data.frame_counts()


def fix(folder):
    shutil.rmtree(folder / "out", ignore_errors=True)
    shutil.copytree(folder / "data", folder / "out")
    fix_data(folder / "out", FixOptions(prefix_speakers=True), Jobs(1))


def subset(folder):
    shutil.rmtree(folder / "out", ignore_errors=True)
    options = SubsetOptions(spk_list=folder / "speakers", where=("utt2snr=10",), shortest=True)
    subset_data(folder / "data", 1, folder / "out", options)


def combine(folder):
    shutil.rmtree(folder / "out", ignore_errors=True)
    combine_data(folder / "out", [folder / "data"])


SYMBOLS = {"words.txt": "<eps> 0\nNEW\u00a0YORK 1\n#0 2\n".encode()}

GROUPS = {
    "tables": [
        Target("validate", DATA, validate),
        Target("locate-audio", DATA, locate_audio),
        Target("fix", DATA, fix),
        Target("subset", DATA | {"speakers": b"a\nb 1\n"}, subset),
        Target("combine", DATA, combine),
        Target("symbols", SYMBOLS, lambda folder: read_symbols(folder / "words.txt")),
    ]
}
