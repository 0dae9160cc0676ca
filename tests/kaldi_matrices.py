"""Features as Kaldi's own programs print them."""

import re
import subprocess

import numpy as np


def matrices(*program):
    text = subprocess.run([*map(str, program), "ark,t:-"], capture_output=True, text=True, check=True).stdout
    return {key: np.loadtxt(body.splitlines(), ndmin=2) for key, body in re.findall(r"(\S+)\s+\[\n([^]]*)]", text)}


def features(data, name="feats.scp"):
    return matrices("copy-matrix", f"scp:{data / name}")
