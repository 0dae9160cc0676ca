import random

import pytest
import soundfile
from helpers import small_data, table, warble, write

from local.template.prepare import prepare
from local.template.sets import split_speakers
from local.template.vocabulary import words_and_lexicon
from steps_py.kaldi.chain import Setting
from steps_py.steps.scoring.result import Rate, Result, warn_if_useless

# ruff: noqa: RUF001


def spoken(lines, choice, model_words=()):
    sentences, lexicon = words_and_lexicon(lines, str(choice), set(model_words), None)
    return sentences, {entry.word: " ".join(entry.phones) for entry in lexicon}


def test_letters_keep_digits_and_take_korean_blocks_apart():
    sentences, lexicon = spoken(["Mp3, mp4 [door slam]. <unk> 한"], "letters")
    assert sentences == [["MP3", "MP4", "<NOISE>", "<UNK>", "한"]]
    assert (lexicon["MP3"], lexicon["한"]) == ("u4dx u50x u33x", "u1112x u1161x u11abx")


def test_the_language_models_words_divide_chinese():
    assert spoken(["今天下雨了。"], "letters", ["今天", "下雨"])[0] == [["今天", "下雨", "了"]]


@pytest.mark.parametrize(
    ("lexicon", "line", "expected"),
    [("kır k 1 r\nkir k i r\n", "Kır, kir.", "KIR KİR"), ("Weg e:\nweg E\nist i\n", "Ist Weg weg?", "ist Weg weg")],
)
def test_a_lexicons_words_stay_apart(tmp_path, lexicon, line, expected):
    [words], pronunciations = spoken([line], write(tmp_path, lexicon=lexicon) / "lexicon")
    assert words == expected.split() and len({pronunciations[word] for word in words}) == len(words)


@pytest.mark.parametrize(
    ("minutes", "held_out"),
    [([40, 35, 30, 11, 12], [11, 12]), ([30, 30, 30, 10, 9, 0.1], [9.1, 10.1]), ([5, 5, 5], [5, 5])],
)
def test_few_speakers_are_held_out_by_their_length(minutes, held_out):
    seconds = {f"s{number}": 60 * value for number, value in enumerate(minutes)}
    parts = split_speakers(seconds)
    found = sorted(sum(seconds[speaker] for speaker in parts[name]) / 60 for name in ("dev", "test"))
    assert found == pytest.approx(held_out, abs=0.11)


def test_every_speaker_is_in_one_set_and_the_longest_trains():
    rng = random.Random(0)
    for _ in range(200):
        seconds = {f"s{number}": rng.lognormvariate(4, 2) for number in range(rng.randint(3, 30))}
        parts = split_speakers(seconds)
        assert sorted(parts["train"] + parts["dev"] + parts["test"]) == sorted(seconds) and all(parts.values())
        assert max(seconds, key=seconds.get) in parts["train"]


def test_unknown_words_of_the_test_set_and_a_stray_rate_are_reported(tmp_path, capsys):
    data = small_data(tmp_path / "data", speakers=3, utterances=1)
    soundfile.write(data / "s0-u0.wav", warble(rate=8000), 8000)
    write(data, text="s0-u0 Ano, a.\ns1-u0 Ano, be.\ns2-u0 Ano, ce.\n")
    prepare(data, tmp_path / "out", "letters", None, None)
    warnings = capsys.readouterr().err
    assert "50% of the test set's" in warnings and "s0-u0: sampled below 16000 Hz" in warnings
    assert table(tmp_path / "out/sizes")["rate"] == "16000"

    prepare(data, tmp_path / "out", "letters", write(tmp_path, book="A, be—ce.\n") / "book", None)
    assert "test set's" not in capsys.readouterr().err
    assert (tmp_path / "out/lm_text").read_text().endswith("\nA BE CE\n")

    arpa = "\\data\\\nngram 1=1\n\\1-grams:\n-1 ano\n\\end\\\n"
    prepare(data, tmp_path / "out", "letters", write(tmp_path, arpa=arpa) / "arpa", None)
    assert "50% of the test set's" in capsys.readouterr().err and not (tmp_path / "out/lm_text").exists()


@pytest.mark.parametrize("errors", [30, 88])
def test_a_useless_system_is_called_so(capsys, errors):
    warn_if_useless(Result("gmm", "dev", Setting(10, 0), True, Rate(errors, 100, 0, 100), {}, None, []))
    assert ("too high to be of use" in capsys.readouterr().err) == (errors == 88)
