import gzip
import json
import subprocess

import pytest
from helpers import command, refused, rows, steps, table, write


def write_decode(folder, lattices):
    write(folder, num_jobs="1\n")
    (folder / "lat.1.gz").write_bytes(gzip.compress(lattices.encode()))
    return folder


def choice(key):
    """B at weights up to 10, A above."""
    return f"{key}\n0 1 1 0,10.5,\n0 1 2 1,0,\n1 0,0,\n\n"


def result(decode):
    return json.loads((decode / "scoring_kaldi/result.json").read_text())


@pytest.fixture
def lang(tmp_path):
    return write(tmp_path / "lang", words_txt="<eps> 0\nA 1\nB 2\n")


@pytest.mark.parametrize(("weight", "penalty"), [(7, "0.0"), (17, "1.0")])
def test_hypotheses_and_counts_are_kaldis(digits, tmp_path, weight, penalty):
    decode = digits / "mono/decode_test"
    lattices = b"".join(gzip.decompress(path.read_bytes()) for path in sorted(decode.glob("lat.*.gz")))
    script = (
        f"lattice-scale --inv-acoustic-scale={weight} ark:- ark:- | "
        f"lattice-add-penalty --word-ins-penalty={penalty} ark:- ark:- | lattice-best-path ark:- ark,t:best"
    )
    subprocess.run(script, shell=True, input=lattices, cwd=tmp_path, capture_output=True, check=True)
    words = {number: word for word, number in table(digits / "lang/words.txt").items()}
    hypotheses = decode / f"scoring_kaldi/penalty_{penalty}/{weight}.txt"
    assert table(hypotheses) == {
        key: " ".join(map(words.get, line.split())) for key, line in table(tmp_path / "best").items()
    }
    theirs = command("compute-wer", "--text", "--print-args=false", f"ark:{digits}/test/text", f"ark:{hypotheses}")
    ours = (decode / f"wer_{weight}_{penalty}").read_text()
    assert ours.split(",")[0] == theirs.split(",")[0] and ours.splitlines()[1:] == theirs.splitlines()[1:]


def test_weights_come_from_dev_even_when_others_would_do_better(tmp_path, lang):
    dev, test = (
        write(tmp_path / "dev", utt2spk="u s\n", text="u A\n"),
        write(tmp_path / "test", utt2spk="u s\n", text="u b\n"),
    )
    on_dev, on_test = (write_decode(tmp_path / "exp/x" / name, choice("u")) for name in ("decode_dev", "decode_test"))
    assert "has not been scored" in refused("score", "--dev", on_dev, test, lang, on_test)
    steps("score", dev, lang, on_dev)
    steps("score", "--dev", on_dev, test, lang, on_test)
    assert result(on_test)["setting"] == result(on_dev)["setting"]
    assert (on_test / "scoring_kaldi/best_wer").read_text().startswith("%WER 100.00 [ 1 / 1, 0 ins, 0 del, 1 sub ] ")
    assert (on_test / "wer_7_0.0").read_text().startswith("%WER 0.00")
    assert "100.0 [100.0, 100.0] |" in steps("report", tmp_path / "exp")
    assert [list(row.values())[:5] for row in rows(tmp_path / "exp/report/results.csv")] == [
        ["x", "dev", "0.00", "0", "1"],
        ["x", "test", "100.00", "1", "1"],
    ]


def test_missing_hypotheses_are_deletions_and_breakdowns_add_up(tmp_path, lang):
    data = write(
        tmp_path / "d", utt2spk="u s\nv t\n", text="u A\nv A B A\n", utt2snr="u 10\nv 5\n", spk2gender="s f\nt m\n"
    )
    decode = write_decode(tmp_path / "decode", choice("u"))
    assert "no hypothesis for v" in steps("score", "--by", "utt2snr", "--by", "spk2gender", data, lang, decode)
    by = {
        name: [(value, rate["errors"]) for value, rate in rates.items()]
        for name, rates in result(decode)["breakdowns"].items()
    }
    assert by == {"utt2snr": [("5", 3), ("10", 0)], "spk2gender": [("f", 0), ("m", 3)]}


def test_copies_of_an_utterance_are_not_independent_evidence(tmp_path, lang):
    keys = [f"u{number:02d}" for number in range(30)]
    data = write(
        tmp_path / "d", utt2spk="".join(f"{key} s\n" for key in keys), text="".join(f"{key} A\n" for key in keys)
    )
    good = write_decode(tmp_path / "good", "".join(map(choice, keys)))
    bad = write_decode(tmp_path / "bad", "".join(map(choice, keys[:15])))
    steps("score", data, lang, bad)
    assert "-50.0" in steps("score", "--compare", bad, data, lang, good)
    assert result(good)["comparison"]["p_value"] < 0.01
    write(data, utt2uniq="".join(f"{key} {number // 15}\n" for number, key in enumerate(keys)))
    assert "not significant" in steps("score", "--compare", bad, data, lang, good)


def test_decoding_again_rescores_changed_transcripts_with_the_last_options(digits, tmp_path):
    steps("subset-data", digits / "dev", 2, data := tmp_path / "data")
    decode = ["decode", "--model-dir", digits / "mono", digits / "mono/graph", data, tmp_path / "decode"]
    steps(*decode)
    steps("score", "--dev", digits / "mono/decode_test", data, digits / "lang", tmp_path / "decode")
    write(data, text="".join(f"{key} ONE\n" for key in table(data / "text")))
    output = steps(*decode)
    assert "up to date" in output and "/ 2 ]" in output and "chosen on dev" in output
