"""Make the demo's word bank with espeak-ng: each digit once in each of many synthetic voices.

The result is shipped in word_bank/, so only those who want another bank need espeak-ng.
"""

import argparse
import io
import subprocess
from pathlib import Path

import numpy as np
import soundfile

from steps_py.algorithms.arrays import Floats
from steps_py.files import format_delimited
from steps_py.jobs.step import publish_files
from steps_py.kaldi.audio import resample

RATE = 16000
WORDS = ("ZERO", "ONE", "TWO", "THREE", "FOUR", "FIVE", "SIX", "SEVEN", "EIGHT", "NINE", "OH")
ACCENTS = ("en-us", "en", "en-gb-x-rp", "en-gb-scotland", "en-us-nyc", "en-029", "en-gb-x-gbclan")
VARIANTS = """
    m1 f1 m2 Alicia m3 f2 m4 Andrea m5 f3 m6 Annie m7 f4 m8 aunty klatt f5 klatt2 belinda klatt3 linda klatt4 steph
    adam steph2 Alex steph3 Andy anika antonio grandma benjamin boris caleb david Denis Diogo ed edward Gene gustave
    Henrique Hugo iven Jacky john Lee marcelo Mario max Michael michel miguel Mike Nguyen pablo paul pedro quincy
"""


def speak(word: str, voice: str, pitch: int, speed: int) -> Floats:
    command = ["espeak-ng", "--stdout", "-z", "-v", voice, "-p", str(pitch), "-s", str(speed), word.lower()]
    wav = subprocess.run(command, capture_output=True, check=True).stdout
    samples, rate = soundfile.read(io.BytesIO(wav))
    audible = np.flatnonzero(np.abs(samples) > 0.01 * np.abs(samples).max())
    return 0.7 * resample(samples[audible[0] : audible[-1]], rate, RATE)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    out = parser.parse_args().out
    rng = np.random.default_rng(0)
    clips = []
    rows = []
    position = 0
    for number, variant in enumerate(VARIANTS.split()):
        voice = f"{ACCENTS[number % len(ACCENTS)]}+{variant}"
        pitch = int(rng.integers(35, 65))
        speed = int(rng.integers(150, 200))
        for word in WORDS:
            clip = np.pad(speak(word, voice, pitch, speed), 160)  # the codec smears across joints
            clips.append(clip)
            rows.append({"voice": voice, "word": word, "start": position, "end": position + len(clip)})
            position += len(clip)
    ogg = io.BytesIO()
    with soundfile.SoundFile(ogg, "w", RATE, 1, "VORBIS", format="OGG", compression_level=0.6) as bank:
        for clip in clips:
            bank.write(clip)
    publish_files("make_word_bank", out, {"words.ogg": ogg.getvalue(), "index.tsv": format_delimited(rows, "\t")})


if __name__ == "__main__":
    main()
