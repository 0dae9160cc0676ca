import re
import shutil

import numpy as np
import pytest
import soundfile
from helpers import ROOT, refused, steps, table, warble
from packing import hypotheses

import steps_py
from steps_py.cli.main import FAMILIES
from steps_py.recognition.timed_word import Word
from steps_py.recognition.words import with_times
from steps_py.steps.scoring.word_errors import align_words


@pytest.fixture(scope="module")
def stack(digits, tmp_path_factory):
    """Exemplars and MLLR on one side, SAT on the other, and their combination; packed, moved, and the rest removed."""
    root = tmp_path_factory.mktemp("stack")
    work, data = root / "work", digits / "dev"
    steps(
        "make-exemplars",
        "--speech-exemplars",
        300,
        "--noise-exemplars",
        50,
        digits / "train_clean",
        digits / "train",
        work / "dict",
    )
    steps("enhance-exemplar", "--nj", 1, "--rounds", 2, "--gain-floor", 0.5, work / "dict", data, work / "enhanced")
    steps("make-feats", "--use-energy=false", work / "enhanced")
    inputs = ["--model-dir", digits / "mono", digits / "mono/graph", work / "enhanced", work / "first"]
    steps("decode", *inputs)
    steps("adapt", *inputs, work / "mllr")
    steps("combine", data, digits / "lang_test", work / "mllr", digits / "sat/decode_dev", work / "both")
    steps("pack", work / "both", work / "system")
    expected = hypotheses(work / "both")
    shutil.move(work / "system", root / "it's moved")
    shutil.rmtree(work)
    return root / "it's moved", expected


def test_a_moved_stack_gives_the_words_of_its_decode(digits, stack):
    system, expected = stack
    lines = steps("transcribe", system, digits / "dev").splitlines()
    assert {key: words for key, _, words in (line.partition(" ") for line in lines)} == expected


def test_loose_files_in_python_and_as_ctm(digits, tmp_path):
    steps("pack", digits / "mono/decode_test", digits / "sat/decode_test", tmp_path / "system")
    key, path = next(iter(table(digits / "test/wav.scp").items()))
    samples, rate = soundfile.read(path)
    soundfile.write(tmp_path / "my file.FLAC", samples.repeat(2), 2 * rate)
    spoken = table(digits / "test/text")[key]
    assert steps_py.System(tmp_path / "system").transcribe(tmp_path / "my file.FLAC") == {"my_file": spoken}
    ctm = [line.split() for line in steps("transcribe", "--format", "ctm", tmp_path / "system", path).splitlines()]
    assert " ".join(row[4] for row in ctm) == spoken and {row[0] for row in ctm} == {key}
    starts = [float(row[2]) for row in ctm]
    assert 0.1 < starts[0] < 0.6 and starts == sorted(starts) and starts[-1] + float(ctm[-1][3]) < len(samples) / rate


def test_a_long_recording_is_cut_and_keeps_its_words_and_times(digits, stack, tmp_path):
    clips = [soundfile.read(path)[0] for path in table(digits / "dev/wav.scp").values()]
    soundfile.write(tmp_path / "long.wav", samples := np.concatenate(clips), 16000)
    [(key, words)] = steps_py.System(stack[0]).timed_words(tmp_path / "long.wav").items()
    spoken, starts = " ".join(table(digits / "dev/text").values()).split(), [word.start for word in words]
    errors = sum(operation != "C" for *_, operation in align_words(spoken, [word.text for word in words]))
    assert key == "long" and errors < 0.15 * len(spoken)
    assert starts == sorted(starts) and 20 < len(samples) / 16000 - 2 < starts[-1] < len(samples) / 16000


def test_clear_refusals(digits, stack, tmp_path):
    assert "different data" in refused("pack", digits / "mono/decode_dev", digits / "mono/decode_test", tmp_path / "a")
    assert "steps-py pack" in refused("transcribe", digits / "mono", digits / "dev")
    (tmp_path / "a.wav").write_text("no audio")
    message = refused("transcribe", "--nj", 1, stack[0], tmp_path / "a.wav")
    assert "a.wav is not audio" in message and "log:" not in message


def test_words_take_the_times_of_those_they_stand_for():
    timed = [Word("A", 0, 5), Word("B", 9, 3), Word("C", 12, 4), Word("D", 20, 2)]
    assert with_times(["X", "B", "Y", "C", "D"], timed) == [("X", 0, 5), ("B", 9, 3), ("Y", 12, 0), *timed[2:]]
    assert with_times(["A", "D"], timed) == [timed[0], timed[3]]


def test_the_manuals_front_ends_on_arrays(stack):
    [code] = re.findall(r"```python\n(.*?)```", (ROOT / "docs/systems.md").read_text(), re.DOTALL)
    exec(code, names := {})
    channels = (warble(1) + np.random.default_rng(0).normal(0, 0.02, (3, 16000))).astype(np.float32)
    for output in names["clean_up"](channels, 16000, next(stack[0].glob("*-dict"))):
        assert output.shape == (16000,) and output[:3000].std() < 0.01


def test_every_step_is_in_the_reference():
    listed = set(re.findall(r"`([a-z-]+)[ `]", (ROOT / "docs/steps.md").read_text()))
    assert listed >= {name for names in FAMILIES.values() for name in names}
