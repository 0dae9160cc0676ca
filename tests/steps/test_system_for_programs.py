import gc
import multiprocessing
import os
import pickle
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import soundfile
from helpers import is_running, table, wait_until

import steps_py
from steps_py.errors import UserError
from steps_py.kaldi.audio import resample
from steps_py.recognition.kinds import LoadedStage
from steps_py.steps.system.pack import pack


@pytest.fixture(scope="module")
def packed(digits, tmp_path_factory):
    folder = tmp_path_factory.mktemp("programs") / "system"
    pack([digits / "mono/decode_test"], folder)
    return folder


@pytest.fixture(scope="module")
def system(packed):
    with steps_py.System(packed) as loaded:
        yield loaded


@pytest.fixture(scope="module")
def clips(digits):
    """Samples and their words."""
    text = table(digits / "test/text")
    return [(soundfile.read(path)[0], text[key]) for key, path in list(table(digits / "test/wav.scp").items())[:12]]


def child_processes():
    children = set()
    for thread in Path("/proc/self/task").iterdir():
        with suppress(FileNotFoundError, ProcessLookupError):  # the thread has just ended
            children.update((thread / "children").read_text().split())
    return children


def test_arrays_of_any_usual_kind_give_timed_words(system, clips):
    samples, spoken = clips[2]
    words = system.recognise(samples, 16000)
    assert " ".join(word.text for word in words) == spoken
    assert 0.1 < words[0].start < 0.6 and words[0].duration > 0.1 and words[-1].start < len(samples) / 16000
    right = np.stack([np.zeros_like(samples), samples])
    for other in (
        (samples * 32768).astype(np.int16),
        (samples * 2**31).astype(np.int32),
        right,
        right.T,
        samples.tolist(),
    ):
        assert system.recognise(other, 16000) == words
    assert system.transcribe((resample(samples, 16000, 48000), 48000), samples, rate=16000) == {
        "0": spoken,
        "1": spoken,
    }


def test_digital_silence_has_no_words(system):
    assert system.recognise(np.zeros(80_000), 16000) == []


@pytest.mark.parametrize(
    ("samples", "rate", "cause"),
    [
        (np.ones(8000), None, "needs its sample rate"),
        (np.ones(8000), 0, "Hz"),
        (np.full(8000, np.nan), 16000, "not finite"),
        (np.ones((2, 2, 8000)), 16000, "one or two axes"),
        (np.zeros(0), 16000, "no samples"),
        ([[0.1, 0.2], [0.1]], 16000, "cannot be made into an array"),
        (["a.wav", Path("b.wav")], None, "an argument of its own"),
        (np.arange(8000, dtype=np.int32), 16000, "full scale"),
        (np.arange(10.0), 16000, "less than one frame"),
    ],
)
def test_bad_arrays_are_refused_by_name(system, samples, rate, cause):
    with pytest.raises(UserError, match=cause):
        system.transcribe(samples, rate=rate)


def test_a_bad_array_leaves_the_words_of_the_rest(system, clips):
    samples, spoken = clips[0]
    with pytest.raises(UserError, match="1: the array has no samples") as caught:
        system.transcribe(samples, samples[:0], rate=16000)
    assert [word.text for word in caught.value.words["0"]] == spoken.split()


def test_a_system_and_its_errors_can_be_sent_between_processes(system, clips):
    samples, _ = clips[0]
    with pickle.loads(pickle.dumps(system)) as copy, pytest.raises(UserError) as caught:
        copy.transcribe((samples, 16000), "missing.wav")
    error = pickle.loads(pickle.dumps(caught.value))
    assert str(error) == str(caught.value) and error.words == {"0": system.recognise(samples, 16000)}


def test_a_system_with_a_changed_or_missing_file_is_refused(packed, tmp_path):
    copy = shutil.copytree(packed, tmp_path / "system")
    [words] = copy.glob("*/words.txt")
    words.write_text(words.read_text().replace("ONE", "ONF"))
    with pytest.raises(UserError, match=r"words\.txt has changed since it was packed"):
        steps_py.System(copy)
    words.unlink()
    with pytest.raises(UserError, match=r"words\.txt is missing\. Copy the whole system"):
        steps_py.System(copy)


def test_a_system_that_is_used_after_closing_can_be_closed_again(packed, clips):
    before = child_processes()
    system = steps_py.System(packed)
    for _ in range(2):
        with system:
            assert system.recognise(clips[0][0], 16000)
        assert child_processes() <= before


def test_a_dropped_system_frees_its_models_at_once(packed, clips):
    def loaded_stages():
        return sum(issubclass(type(thing), LoadedStage) for thing in gc.get_objects())

    gc.collect()
    gc.disable()
    try:
        before = loaded_stages()
        steps_py.System(packed).recognise(clips[0][0], 16000)
        assert loaded_stages() == before
    finally:
        gc.enable()


def test_a_fork_uses_its_parents_system_and_keeps_torch_off_the_lost_threads(system, clips):
    import torch

    samples, _ = clips[0]
    words = system.recognise(samples, 16000)
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe()

    def work():
        torch.set_num_threads(2)
        sender.send((system.recognise(samples, 16000), torch.get_num_threads()))

    child = context.Process(target=work, daemon=True)
    child.start()
    assert receiver.poll(60) and receiver.recv() == (words, 1)
    child.join()
    assert system.recognise(samples, 16000) == words


def test_threads_get_what_one_thread_gets(system, clips):
    alone = [system.recognise(samples, 16000) for samples, _ in clips]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda clip: system.recognise(clip[0], 16000), clips * 2)) == alone * 2


def test_the_programs_stay_while_the_system_does_and_say_nothing(packed, clips, capfd):
    before = child_processes()
    system = steps_py.System(packed)
    system.recognise(clips[0][0], 16000)
    kept = child_processes() - before
    system.recognise(clips[1][0], 16000)
    assert kept and child_processes() - before == kept
    del system
    gc.collect()
    assert child_processes() <= before and capfd.readouterr() == ("", "")


def test_a_system_outlives_an_interrupt_of_its_programs(packed, clips):
    before = child_processes()
    with steps_py.System(packed) as system:
        words = system.recognise(clips[0][0], 16000)
        programs = child_processes() - before
        for pid in programs:
            os.kill(int(pid), signal.SIGINT)
        wait_until(lambda: not any(is_running(pid) for pid in programs))
        assert system.recognise(clips[0][0], 16000) == words
