"""The held-out utterances, and the auxiliary labels that a data directory's tables give."""

import random
from contextlib import suppress

from steps_py.errors import UserError
from steps_py.kaldi.datadir import DataDir
from steps_py.steps.frontend.noise_source import Noise
from steps_py.steps.nnet.options import Augmentation
from steps_py.steps.nnet.plan import MICROPHONES, Labels, noise_kinds

TABLES = {"speaker": "utt2spk", "noise": "utt2noise", "channel": "utt2channel", "noise-level": "utt2snr"}
_MOST_HELD_OUT = 300


def read_labels(data: DataDir, targets: list[str], augmentation: Augmentation, held_out: float) -> Labels:
    made = {"noise", "noise-level", "mask", "clean"} if augmentation.noise else set()
    made |= {"channel"} if augmentation.reverb_share or augmentation.microphone_share else set()
    for name in sorted({*targets} - made - {"next-phone", "rate"}):
        if TABLES.get(name, "") not in data:
            own = f"a table {TABLES[name]} in {data.path}, or " if name in TABLES else ""
            maker = "--microphone-share or --reverb-share" if name == "channel" else "--noise"
            raise UserError(f"--auxiliary {name} has no labels. It needs {own}{maker}.")
    tables = {name: data[table] if table in data else {} for name, table in TABLES.items() if name in targets}
    snrs = {}
    for key, value in tables.pop("noise-level", {}).items():
        with suppress(ValueError):  # such as "clean"
            snrs[key] = max(-60.0, float(value))
    classes = {}
    for name, table in tables.items():
        numbers = {value: n for n, value in enumerate(dict.fromkeys(["clean", *sorted(table.values())]))}
        classes[name] = {key: numbers[value] for key, value in sorted(table.items())}
    return Labels(_held_out(data, held_out), classes, snrs, data["utt2spk"] if augmentation.splice else {})


def _held_out(data: DataDir, share: float) -> list[str]:
    """Copies of one utterance stay together."""
    originals = data["utt2uniq"] if "utt2uniq" in data else {}
    distinct = sorted({originals.get(key, key) for key in data.utterances})
    count = min(max(1, round(share * len(distinct))), _MOST_HELD_OUT)
    chosen = set(random.Random(0).sample(distinct, count))
    return [key for key in data.utterances if originals.get(key, key) in chosen]


def head_sizes(targets: list[str], labels: Labels, phones: int, inputs: int, noises: list[Noise]) -> dict[str, int]:
    listed = {name: max(table.values(), default=0) + 1 for name, table in labels.classes.items()}
    sizes = {"next-phone": phones, "noise-level": 1, "rate": 1, "mask": inputs, "clean": inputs, **listed}
    sizes |= {
        "noise": listed.get("noise", 0) + noise_kinds(noises),
        "channel": listed.get("channel", 0) * 2 * MICROPHONES,
    }
    return {name: sizes[name] for name in targets}
