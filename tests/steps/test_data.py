import numpy as np
import pytest
import soundfile
from helpers import command, refused, small_data, steps, table, warble, write

from steps_py.kaldi.datadir import LARGE, format_data_dir


@pytest.fixture
def data(tmp_path):
    return small_data(tmp_path / "data", 3, 3, 0.3)


def test_make_data_gives_kaldi_what_it_can_read(tmp_path):
    for name, rate, subtype in (
        ("1/a b.flac", 8000, "PCM_16"),
        ("13/c.WAV", 44100, "FLOAT"),
        ("13/d.wav", 16000, "PCM_16"),
    ):
        (tmp_path / "audio" / name).parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(tmp_path / "audio" / name, warble(0.5, rate), rate, subtype)
    write(tmp_path, words="\ufeffa b.flac\tONE  TWO\r\n\r\nC THREE\r\n13/d\r\n")
    steps("make-data", "--sample-frequency", 16000, tmp_path / "audio", tmp_path / "words", tmp_path / "out")
    assert table(tmp_path / "out/text") == {"1-a_b": "ONE TWO", "13-c": "THREE", "13-d": ""}
    assert set(table(tmp_path / "out/utt2dur").values()) == {"0.5"}
    steps("validate-data", tmp_path / "out")
    assert "Done 3 out of 3" in command("compute-mfcc-feats", f"scp:{tmp_path}/out/wav.scp", "ark:/dev/null")
    write(tmp_path, words="d ONE\n")
    assert "no transcript for" in refused("make-data", tmp_path / "audio", tmp_path / "words", tmp_path / "out")


@pytest.mark.parametrize(
    ("name", "change", "message", "kept"),
    [
        ("text", lambda lines: lines[::-1], "not sorted: s2-u1 comes after s2-u2", 9),
        ("text", lambda lines: lines[1:], "lacks s0-u0", 8),
        ("wav.scp", lambda lines: [line.replace("\n", "\r\n") for line in lines], "Windows line ends", 9),
        ("utt2spk", lambda lines: [*lines, lines[0]], "repeated lines", 9),
        ("spk2utt", lambda lines: ["s0 s0-u0\n", *lines[1:]], "disagrees with utt2spk on s0", 9),
        ("reco2dur", lambda lines: ["old 1.0\n"], "it has old", 9),
    ],
)
def test_what_validation_finds_fix_mends(data, name, change, message, kept):
    path = data / name
    broken = "".join(change(path.read_text().splitlines(keepends=True) if path.exists() else [])).encode()
    path.write_bytes(broken)
    output = refused("validate-data", data)
    assert message in output and "fix-data" in output
    steps("fix-data", data)
    steps("validate-data", data)
    assert len(table(data / "utt2spk")) == kept
    assert broken in [path.read_bytes() for path in data.rglob(name)]


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("text", "ONE", "<s>", "line 1 (s0-u0) has '<s>'"),
        ("text", "ONE", "O\u00a0E", "'\\xa0'"),
        ("utt2spk", "u0 s0", "u0 s 0", "s0-u0"),
    ],
)
def test_bad_values_are_named(data, name, old, new, message):
    (data / name).write_text((data / name).read_text().replace(old, new, 1))
    assert message in refused("validate-data", data)


def test_speakers_that_sort_otherwise_than_their_utterances(tmp_path):
    data = write(tmp_path / "d", utt2spk="13_a 13\n1_a 1\n", spk2utt="1 1_a\n13 13_a\n", text="13_a X\n1_a Y\n")
    assert "13_a 13\n  1_a 1" in refused("validate-data", "--no-wav", data)
    steps("fix-data", "--prefix-speakers", data)
    steps("validate-data", "--no-wav", data)
    assert table(data / "text") == {"1-1_a": "Y", "13-13_a": "X"}


def test_fix_never_empties_a_directory(data):
    write(data, text="other ONE\n")
    assert "nothing was changed" in refused("fix-data", data)
    assert len(table(data / "utt2spk")) == 9


def test_bad_audio_is_named_and_can_be_dropped(data):
    (data / "s0-u0.wav").unlink()
    (data / "s0-u1.wav").write_bytes(b"")
    (data / "s1-u0.wav").write_bytes((data / "s1-u0.wav").read_bytes()[:3000])
    soundfile.write(data / "s1-u1.wav", np.zeros(8000), 16000)
    soundfile.write(data / "s2-u0.wav", warble(0.01), 16000)
    causes = {"s0-u0": "does not exist", "s0-u1": "is empty", "s1-u0": "is truncated", "s2-u0": "less than one frame"}
    for step in ("validate-data", "make-feats"):
        output = refused(step, data)
        assert all(
            any(f"utterance {key}:" in line and cause in line for line in output.splitlines())
            for key, cause in causes.items()
        )
        assert "fix-data --check-audio" in output
    assert not (data / "feats.scp").exists()
    assert "dropped s1-u1" in steps("fix-data", "--check-audio", data)
    steps("make-feats", data)
    assert list(table(data / "feats.scp")) == ["s0-u2", "s1-u2", "s2-u1", "s2-u2"]


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["--first", "IN", 2], "s0-u0 s0-u1"),
        (["--last", "IN", 1], "s2-u2"),
        (["IN", 3], "s0-u1 s1-u1 s2-u1"),
        (["--per-spk", "IN", 1], "s0-u1 s1-u1 s2-u1"),
        (["--shortest", "IN", 1], "s2-u2"),
        (["--spk-list", "list", "IN"], "s1-u0 s1-u1 s1-u2"),
        (["--where", "spk2gender=m", "--invert", "IN"], "s0-u0 s0-u1 s0-u2"),
    ],
)
def test_subsets_keep_all_tables_in_step(data, words, expected):
    keys = list(table(data / "utt2spk"))
    write(data, spk2gender="s0 f\ns1 m\ns2 m\n", utt2dur="".join(f"{key} {9 - i}\n" for i, key in enumerate(keys)))
    write(data, category="".join(f"{key} x\n" for key in keys))
    steps(
        "subset-data", *(data if word == "IN" else word for word in words), "out", cwd=write(data.parent, list="s1\r\n")
    )
    steps("validate-data", data.parent / "out")
    assert list(table(data.parent / "out/category")) == expected.split()


def test_a_copy_without_features_takes_others_quietly(data, tmp_path):
    steps("make-feats", data)
    steps("subset-data", "--drop-features", data, tmp_path / "copy")
    assert not {"feats.scp", "cmvn.scp", "utt2num_frames"} & {path.name for path in (tmp_path / "copy").iterdir()}
    assert "warning" not in steps("make-feats", "--type", "fbank", tmp_path / "copy")


def test_combining(data, tmp_path):
    steps("add-noise", "--snrs", 5, data, tmp_path / "noisy")
    steps("combine-data", tmp_path / "both", data, tmp_path / "noisy")
    steps("validate-data", tmp_path / "both")
    assert sorted(table(tmp_path / "both/utt2uniq").values()) == sorted([*table(data / "utt2spk")] * 2)
    assert set(table(tmp_path / "both/utt2snr").values()) == {"5", "clean"}
    steps("make-feats", data)
    assert "up to date" in steps("combine-data", tmp_path / "both", data, tmp_path / "noisy")
    assert "repeats the utterances s0-u0" in refused("combine-data", tmp_path / "twice", data, data)
    steps("make-feats", "--num-ceps", 10, tmp_path / "noisy")
    assert "--num-ceps 13 against 10" in refused("combine-data", tmp_path / "both", data, tmp_path / "noisy")


def test_an_output_never_replaces_its_input(data, tmp_path):
    assert "would destroy the input" in refused("subset-data", data, 1, data)
    steps("denoise", data, tmp_path / "clean")
    steps("subset-data", tmp_path / "clean", 2, tmp_path / "few")
    assert "would destroy the input" in refused("denoise", tmp_path / "few", tmp_path / "clean")
    assert "would destroy the input" in refused("subset-data", tmp_path / "few", tmp_path / "clean")
    assert len(list((tmp_path / "clean/wav").iterdir())) == len(table(data / "text")) == 9


@pytest.mark.parametrize("flaw", ["none", "reversed", "crlf", "gap", "tab"])
def test_large_tables_are_cut_like_small_ones(tmp_path, flaw):
    text = {f"s{number // 50:03d}-{'é' * (number % 3)}{number}": f"WORD {number}" for number in range(LARGE)}
    lines = [f"{key} {text[key]}\n" for key in sorted(text)]
    flawed = {"none": lines, "reversed": lines[::-1], "crlf": [line[:-1] + "\r\n" for line in lines]}
    flawed |= {"gap": [*lines[1:], "z X\n"], "tab": [line.replace(" ", "\t", 1) for line in lines]}
    data = write(
        tmp_path / "data", **format_data_dir({"utt2spk": {key: key[:4] for key in text}}), text="".join(flawed[flaw])
    )
    steps("validate-data", "--no-wav", data, ok=flaw in ("none", "tab"))
    steps("subset-data", "--spk-list", write(tmp_path, list="s001\ns003\ns399\n") / "list", data, tmp_path / "out")
    steps("validate-data", "--no-wav", tmp_path / "out")
    assert (tmp_path / "out/text").read_text() == "".join(
        line for line in lines if line[:4] in ("s001", "s003", "s399")
    )
