"""Checking that a packed system finds the words of the decode that it was packed from."""

from helpers import table

import steps_py
from steps_py.steps.scoring.result import read_result
from steps_py.steps.system.pack import pack


def hypotheses(decode, weights_of=None):
    setting = read_result((weights_of or decode) / "scoring_kaldi/result.json").setting
    chosen = table(decode / f"scoring_kaldi/penalty_{setting.penalty}/{setting.lm_weight}.txt")
    return {key: words.strip() for key, words in chosen.items()}


def assert_packs_alike(decode, data, system):
    """`data` is what the system is given: the audio before any front end."""
    pack([decode], system)
    with steps_py.System(system) as loaded:
        found = loaded.transcribe(data)
    assert any(found.values()) and found == hypotheses(decode), decode
