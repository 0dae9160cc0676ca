"""Files and strings of settings, and our own JSON files. Nothing is submitted or run."""

import contextlib

import click
from fuzzing.fuzzer import Target
from helpers import ROOT

from steps_py.cli.main import cli
from steps_py.files import read_text, to_json
from steps_py.jobs.launcher import make_launcher
from steps_py.jobs.queue_conf import submit_command
from steps_py.jobs.record import Record, read_records
from steps_py.kaldi.chain import Chain, Stage, read_chain
from steps_py.steps.frontend.geometry_file import read_geometry

STAGE = Stage("mfcc", {"num_ceps": 13, "use_energy": False, "window_type": "povey"}, {"model": "../final.mdl"})
RECORD = Record("decode", {"beam": 13.0}, {"graph": "0123456789abcdef"}, files=["lat.1.gz"], finished=True)


def config_target(step, text):
    def parse(folder):
        command = cli.get_command(None, step)
        with contextlib.suppress(click.UsageError):  # which is shown as plainly as a UserError
            command.make_context(step, ["--config", str(folder / "step.conf"), "in", "out"])

    return Target(step, {"step.conf": text}, parse)


def queue_target(name):
    wanted = {"mem": "4G", "num_threads": "2", "gpu": "0"}
    return Target(
        name, {name: (ROOT / "conf" / name).read_bytes()}, lambda folder: submit_command(folder / name, wanted)
    )


def cmd_target(name, cmd):
    return Target(name, {"cmd": cmd}, lambda folder: make_launcher(read_text(folder / "cmd")))


GROUPS = {
    "configuration": [
        config_target("make-feats", b"--use-energy=false  # a comment\n--num_ceps=13\n--window-type='hamming'\n"),
        config_target("add-noise", b"--noise=pink,hum\n--snrs=20,10,-5\nseed=3\n--nj=2\n"),
        config_target("subset-data", b"--where=utt2snr=10\n--where=spk2gender=f\n--invert\n"),
        queue_target("queue.conf"),
        queue_target("slurm.conf"),
        cmd_target("local", b"local --num-threads 2 --max-jobs-run=4 --mem 4G --gpu 0"),
        Target(
            "geometry",
            {"array.toml": (ROOT / "conf/arrays/chime3.toml").read_bytes()},
            lambda folder: read_geometry(str(folder / "array.toml")),
        ),
        Target("chain", {"chain.json": to_json(Chain(features=[STAGE], scorer=STAGE))}, read_chain),
        Target("record", {".steps/main.json": to_json(RECORD)}, read_records),
    ]
}
