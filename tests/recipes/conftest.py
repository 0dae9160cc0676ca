from itertools import product

import numpy as np
import pytest
import soundfile
from helpers import steps, table, write

from local.demo.prepare import LEXICON, read_bank, say_digits
from steps_py.jobs.launcher import Jobs
from steps_py.kaldi.dictionary import Pronunciation, write_dictionary
from steps_py.steps.data.corpus import Utterance, write_corpus

# The voices of each set, and the utterances of each. Eight are enough to adapt to a speaker.
SETS = {"train_clean": ([0, 1], 9), "dev_clean": ([0], 8), "test_clean": ([1], 8)}


@pytest.fixture(scope="session")
def tiny_digits(tmp_path_factory):
    """A dict directory and three data directories. Tests must not change them.

    The test voices are also trained on. So a minute of speech makes a recogniser that is good enough for
    its error rates to show a fault.
    """
    root = tmp_path_factory.mktemp("tiny digits")
    bank, rate = read_bank()
    rng = np.random.default_rng(0)
    for name, (voices, count) in SETS.items():
        utterances = []
        for voice, number in product(voices, range(count)):
            words, samples = say_digits(bank[voice], rate, rng)
            speaker = f"{name[:2]}{voice}"
            file = root / f"{speaker}-{number}.wav"
            soundfile.write(file, samples, rate)
            utterances.append(Utterance(speaker, file.stem, file, " ".join(words)))
        write_corpus("tiny_digits", utterances, root / name, Jobs(1))
    lexicon = [Pronunciation(word, tuple(phones.split())) for word, phones in LEXICON.items()]
    write_dictionary(root / "dict", lexicon, ["SIL"])
    return root


@pytest.fixture(scope="session")
def tiny_lang(tiny_digits, tmp_path_factory):
    """With a loop of the digits as its grammar."""
    root = tmp_path_factory.mktemp("lang")
    steps("prepare-lang", "--nj", 1, tiny_digits / "dict", "<UNK>", root / "lang")
    steps("format-lm", "--nj", 1, "--word-loop", root / "lang", root / "lang_test")
    return root / "lang_test"


@pytest.fixture(scope="session")
def noises(tmp_path_factory):
    """Four kinds of noise, each with a resonance of its own."""
    folder = tmp_path_factory.mktemp("noises")
    rng = np.random.default_rng(0)
    length = 15 * 16000
    frequencies = np.fft.rfftfreq(length, 1 / 16000)
    for centre in (300, 900, 2000, 4000):
        spectrum = np.fft.rfft(rng.standard_normal(length)) / (1 + np.abs(frequencies / centre - 1) * 3)
        samples = np.fft.irfft(spectrum)
        soundfile.write(folder / f"around{centre}.wav", 0.1 * samples / samples.std(), 16000)
    return folder


@pytest.fixture(scope="session")
def digits_as_an4(tiny_digits, tmp_path_factory):
    """The tiny digits in AN4's layout, each voice as several speakers, so that there is a fourth for the dev set."""
    corpus = tmp_path_factory.mktemp("an4")
    files = {"an4.dic": "".join(f"{word} {phones}\n" for word, phones in LEXICON.items() if word != "<UNK>")}
    for part, count in (("train", 18), ("test", 2)):
        file_ids = []
        transcripts = []
        texts = table(tiny_digits / f"{part}_clean/text")
        for number, key in enumerate(list(texts)[:count]):
            speaker = f"m{part}{number // 2}"
            name = f"an{number}-{speaker}-b"
            link = corpus / f"wav/{part}/{speaker}/{name}.wav"
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(tiny_digits / f"{key}.wav")
            file_ids.append(f"{part}/{speaker}/{name}\n")
            transcripts.append(f"{texts[key]} ({name})\n")
        files[f"an4_{part}.fileids"] = "".join(file_ids)
        files[f"an4_{part}.transcription"] = "".join(transcripts)
    write(corpus / "etc", **files)
    return corpus
