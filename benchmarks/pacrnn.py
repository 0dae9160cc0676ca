"""A training step of PAC-RNN beside a plain frame-by-frame loop of the same network, on one core."""

import sys
import time
import timeit
from itertools import product

import torch
from measure import ROOT

from steps_py.algorithms.nnet.contract import run_network
from steps_py.algorithms.nnet.networks.pacrnn import PacRnn
from steps_py.console import print_table

sys.path.append(str(ROOT / "tests"))
from plain_pacrnn import plain_pacrnn

LAPTOP = {"width": 256, "history": 4, "context": 6, "subsampling": 3}
PAPER = {"width": 2048, "projection": 500, "bottleneck": 80, "activation": "sigmoid"}
NETWORKS = {
    "dnn, laptop": (LAPTOP, 20, 300),
    "lstm, laptop": (LAPTOP | {"correction": "lstm", "lstm_context": 3}, 20, 300),
    "dnn, paper": (PAPER, 10, 100),
    "lstm, paper": (PAPER | {"correction": "lstm", "cells": 1024}, 10, 100),
}
BANDS, STATES, TRUNCATION = 40, 500, 20


def seconds(options: dict, utterances: int, frames: int, in_bfloat16: bool) -> list[float]:
    network = PacRnn(BANDS, STATES, **options)
    features = torch.randn(utterances, frames + 2 * network.context, BANDS)

    def ours() -> None:
        with torch.autocast("cpu", torch.bfloat16, enabled=in_bfloat16):
            output = run_network(network, features[:, :frames], torch.full([utterances], frames), TRUNCATION)
        (output.logits.square().sum() + output.bottleneck.sum()).backward()

    def plain() -> None:
        with torch.autocast("cpu", torch.bfloat16, enabled=in_bfloat16):
            logits, factors = plain_pacrnn(network, features, TRUNCATION)
        (logits.square().sum() + factors.sum()).backward()

    return [min(timeit.repeat(step, timer=time.process_time, number=1, repeat=3)) for step in (ours, plain)]


def main() -> None:
    torch.set_num_threads(1)
    rows = []
    for (name, case), precision in product(NETWORKS.items(), sys.argv[1:] or ("float32", "bfloat16")):
        ours, plain = seconds(*case, precision == "bfloat16")
        rows.append([name, precision, f"{1000 * ours:.0f}", f"{1000 * plain:.0f}", f"{plain / ours:.1f}"])
    print_table(["correction and size", "precision", "ours ms", "plain ms", "ratio"], rows)


if __name__ == "__main__":
    main()
