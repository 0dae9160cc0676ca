import pytest
from fuzzing import fuzzer
from fuzzing.fuzzer import FuzzFailure, Target, TooSlow, find_groups, fuzz

GROUPS = find_groups()
INPUTS = 300


@pytest.mark.parametrize("group", GROUPS)
def test_readers_survive_damaged_files(tmp_path, group):
    assert fuzz(GROUPS[group], tmp_path, 0, lambda tried: tried < INPUTS) == INPUTS


def crash():
    raise IndexError


def hang():
    while True:
        pass


def swell():
    return bytearray(2 * fuzzer.MOST_BYTES)


@pytest.mark.parametrize(("fault", "cause"), [(crash, IndexError), (hang, TooSlow), (swell, MemoryError)])
def test_the_fuzzer_notices_a_faulty_reader(tmp_path, monkeypatch, fault, cause):
    def read(folder):
        if (folder / "file").read_bytes() != b"a 1\n":
            fault()

    monkeypatch.setattr(fuzzer, "MOST_SECONDS", 0.1)
    with pytest.raises(FuzzFailure) as failure:
        fuzz([Target("faulty", {"file": b"a 1\n"}, read)], tmp_path, 0, lambda tried: tried < 20)
    assert isinstance(failure.value.__cause__, cause)
