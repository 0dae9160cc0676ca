"""Copies of speakers in noise conditions: who gets which, and under what ids."""

import math
import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Literal

from steps_py.errors import UserError
from steps_py.jobs.launcher import Jobs
from steps_py.kaldi.chain import read_chain
from steps_py.kaldi.datadir import DataDir
from steps_py.kaldi.sources import read_sources
from steps_py.kaldi.tables import Table
from steps_py.options import option
from steps_py.recognition.front_ends.front_end import FrontEnd
from steps_py.steps.frontend.driver import Plan, run_plan, tables_that_outlive_audio
from steps_py.steps.frontend.noise_source import Noise


@dataclass(frozen=True)
class ConditionOptions:
    noise: str = option(
        "pink", "A folder or file of noise, or any of white, pink, brown, hum, bursts, narrow and moving."
    )
    snrs: Sequence[float] = option((20, 15, 10, 5, 0), "SNRs in dB.", low=-60, high=100)
    copies: Literal["one", "each-snr", "all"] = option(
        "one", "A speaker gets one copy, one at each SNR, or one for each noise and SNR. The rest is taken in turn."
    )
    draws: int = option(1, "Make every copy this many times, with other stretches of noise.", low=1, high=100)
    keep_ids: bool = option(False, "Do not put NOISE-SNRdB- before utterance and speaker ids. Needs one copy.")
    snr_above_hz: float = option(0.0, "Leave what lies below this frequency out of the SNR.", low=0)
    seed: int = option(0, "Another seed gives other stretches of noise.")


@dataclass(frozen=True)
class Condition:
    speaker: str
    noise: Noise
    snr: float
    prefix: str


def assign_conditions(data: DataDir, noises: Sequence[Noise], options: ConditionOptions) -> list[Condition]:
    snrs = list(dict.fromkeys(options.snrs))
    if not snrs:
        raise UserError("--snrs is empty. Give at least one SNR in dB.")
    noises = random.Random(options.seed).sample(noises, len(noises))
    conditions = []
    for turn, speaker in enumerate(data.speakers):
        # The extra step after each full round keeps a noise from always meeting the same SNR.
        rounds = turn // math.lcm(len(noises), len(snrs))
        pairs = {
            "one": [(noises[turn % len(noises)], snrs[(turn + rounds) % len(snrs)])],
            "each-snr": [(noises[(turn + step) % len(noises)], snr) for step, snr in enumerate(snrs)],
            "all": [(noise, snr) for noise in noises for snr in snrs],
        }[options.copies]
        if options.keep_ids and len(pairs) * options.draws > 1:
            raise UserError("--keep-ids would give several copies one id. Use it with one copy and one draw.")
        for (noise, snr), draw in product(pairs, range(1, options.draws + 1)):
            tag = f"draw{draw}-" if options.draws > 1 else ""
            prefix = "" if options.keep_ids else f"{noise.name}-{snr:02g}dB-{tag}"
            conditions.append(Condition(speaker, noise, snr, prefix))
    return conditions


def _tables_of_copies(data: DataDir, conditions: Sequence[Condition]) -> dict[str, Table]:
    originals = tables_that_outlive_audio(data)
    tables: dict[str, Table] = {name: {} for name in (*originals, "utt2uniq", "utt2noise", "utt2snr")}
    for condition in conditions:
        keys = data.speakers[condition.speaker]
        for name, table in originals.items():
            owners = [condition.speaker] if data.scopes[name] == "speaker" else keys
            tables[name].update({condition.prefix + owner: table[owner] for owner in owners if owner in table})
        for key in keys:
            copy = condition.prefix + key
            tables["utt2spk"][copy] = condition.prefix + condition.speaker
            tables["utt2uniq"].setdefault(copy, key)
            tables["utt2noise"][copy] = condition.noise.name
            tables["utt2snr"][copy] = f"{condition.snr:g}"
    return tables


def make_copies(
    data: DataDir,
    out: Path,
    conditions: Sequence[Condition],
    front_ends: Sequence[FrontEnd],
    options: Mapping[str, object],
    jobs: Jobs,
    channel: int | None = None,
    other_files: Sequence[Path] = (),
) -> None:
    """Render each condition with its front end. Corrupting audio is no part of recognition, so the chain stays."""
    by_speaker: dict[str, list[int]] = {}
    for position, condition in enumerate(conditions):
        by_speaker.setdefault(condition.speaker, []).append(position)
    pairs = [(source, choice) for source in read_sources(data) for choice in by_speaker[data.utt2spk[source.utterance]]]
    plan = Plan(
        [source for source, _ in pairs],
        [conditions[choice].prefix + source.utterance for source, choice in pairs],
        front_ends,
        [choice for _, choice in pairs],
        _tables_of_copies(data, conditions),
        read_chain(data.path),
        channel=channel,
    )
    noise_files = sorted({file for noise in {condition.noise for condition in conditions} for file in noise.files})
    run_plan(front_ends[0].name, [data.path, *noise_files, *other_files], out, plan, options, jobs)
