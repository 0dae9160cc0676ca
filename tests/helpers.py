"""Running the command as a user would, and small inputs for it."""

import csv
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import soundfile

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared"
STEPS = [sys.executable, "-m", "steps_py"]


def command(*words, cwd=None, env=None, ok=True):
    """Run a program and return all that it printed."""
    words = [str(word) for word in words]
    reply = subprocess.run(
        words, cwd=cwd, env=os.environ | (env or {}), stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )
    output = reply.stdout.decode(errors="replace")
    assert (reply.returncode == 0) == ok, output
    assert "Traceback" not in output, output
    return output


def steps(*words, **options):
    return command(*STEPS, *words, **options)


def refused(*words, **options):
    return steps(*words, ok=False, **options)


def table(path):
    return dict([*line.split(None, 1), ""][:2] for line in Path(path).read_text().splitlines())


def rows(path):
    return list(csv.DictReader(Path(path).read_text().splitlines(), delimiter="," if path.suffix == ".csv" else "\t"))


def write(folder, **files):
    """Keyword names stand for file names, `wav_scp` for wav.scp."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / name.replace("_scp", ".scp").replace("_txt", ".txt")).write_bytes(text.encode())
    return folder


def warble(seconds=1.0, rate=16000, seed=0):
    """Bursts of a harmonic sound in faint noise."""
    rng = np.random.default_rng(seed)
    time_axis = np.arange(round(seconds * rate)) / rate
    voice = sum(np.sin(2 * np.pi * k * rng.uniform(110, 130) * time_axis) / k for k in range(1, 20))
    return 0.1 * voice * (np.sin(2 * np.pi * 2 * time_axis) < 0) + rng.normal(0, 1e-3, len(time_axis))


def small_data(folder, speakers=2, utterances=2, seconds=1.0):
    folder.mkdir(parents=True)
    keys = {f"s{s}-u{u}": f"s{s}" for s in range(speakers) for u in range(utterances)}
    for seed, key in enumerate(keys):
        soundfile.write(folder / f"{key}.wav", warble(seconds, seed=seed), 16000)
    return write(
        folder,
        utt2spk="".join(f"{key} {speaker}\n" for key, speaker in keys.items()),
        spk2utt="".join(f"s{s} {' '.join(k for k in keys if keys[k] == f's{s}')}\n" for s in range(speakers)),
        wav_scp="".join(f"{key} {folder / key}.wav\n" for key in keys),
        text="".join(f"{key} ONE TWO\n" for key in keys),
    )


def audio(data):
    return {key: soundfile.read(path)[0] for key, path in table(data / "wav.scp").items()}


def wer(decode):
    return float((decode / "scoring_kaldi/best_wer").read_text().split()[1])


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return value


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False
