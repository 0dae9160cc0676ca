import gzip
import shutil

import pytest
from helpers import command, refused, rows, steps, table, wer, write
from lattice_costs import acoustic_cost


def keys_of(archive, tmp_path, program="copy-int-vector"):
    (tmp_path / "plain").write_bytes(gzip.decompress(archive.read_bytes()))
    command(program, "ark:plain", "ark,scp:copy,keys", cwd=tmp_path)
    return list(table(tmp_path / "keys"))


@pytest.mark.parametrize("model", ["mono", "deltas", "lda", "sat"])
def test_training_raises_the_likelihood(digits, model):
    likelihoods = [float(row["log_likelihood_per_frame"]) for row in rows(digits / model / "likelihoods.tsv")]
    assert likelihoods[-1] > likelihoods[0] + 1


def test_systems_recognise_other_voices(digits):
    assert wer(digits / "mono/decode_test") < 20 and wer(digits / "sat/decode_test") < 20


def test_alignment_with_more_jobs_than_speakers_and_imperfect_transcripts(digits, tmp_path):
    steps("subset-data", digits / "test", data := tmp_path / "data")
    text = table(data / "text")
    odd, impossible, lower = list(text)[:3]
    text |= {odd: f"ELEVEN {text[odd]}", impossible: "SEVEN " * 200, lower: text[lower].lower()}
    write(data, text="".join(f"{key} {words}\n" for key, words in reversed(text.items())))
    output = steps("align", "--nj", 9, data, digits / "lang", digits / "sat", tmp_path / "ali")
    assert "has 4 speakers" in output and f"ELEVEN (in {odd}) not in" in output
    assert f"1 of 32 utterances could not be aligned: {impossible}" in output
    aligned = [key for job in range(1, 5) for key in keys_of(tmp_path / f"ali/ali.{job}.gz", tmp_path)]
    assert aligned == [key for key in text if key != impossible]
    steps("train-sat", "--nj", 2, "--num-iters", 3, 70, 100, data, digits / "lang", tmp_path / "ali", tmp_path / "sat")
    assert not list((tmp_path / "sat/log").glob("fmllr.0*"))  # the alignments' transforms were taken over


def test_a_job_in_which_nothing_aligns(digits, tmp_path):
    steps("subset-data", "--per-spk", digits / "train", 1, data := tmp_path / "data")
    first, *others = (data / "text").read_text().splitlines(keepends=True)
    write(data, text=first.strip() + " SEVEN" * 200 + "\n" + "".join(others))
    for words in (
        ["align", data, digits / "lang", digits / "sat"],
        ["train-mono", "--start-iters", 2, "--num-iters", 2, data, digits / "lang"],
    ):
        assert "1 of 14 utterances could not be aligned" in steps(*words, "--nj", 14, tmp_path / words[0])


def test_few_speakers_still_fill_all_jobs_with_the_same_result(digits, tmp_path):
    steps("decode", "--nj", 6, "--model-dir", digits / "sat", digits / "sat/graph", digits / "dev", tmp_path / "decode")
    assert (
        len(list((tmp_path / "decode/log").glob("decode.*"))) == 6
        and (tmp_path / "decode/num_jobs").read_text() == "2\n"
    )
    hypotheses = "scoring_kaldi/penalty_0.0/10.txt"
    assert table(tmp_path / "decode" / hypotheses) == table(digits / "sat/decode_dev" / hypotheses)


def test_speakers_are_adapted_to_on_a_sample_and_decoded_whole(digits, tmp_path):
    inputs = ["--model-dir", digits / "sat", digits / "sat/graph", digits / "dev", tmp_path]
    assert "no lattice" not in steps("decode", "--nj", 1, "--fmllr-frames", 1000, *inputs)
    first, last = (
        (tmp_path / f"log/{name}.log").read_text().count("finished utterance") for name in ("fmllr", "decode")
    )
    assert 2 <= first < last == len(table(digits / "dev/text"))
    steps("decode", "--nj", 1, "--fmllr-passes", 0, *inputs[:-1], unadapted := tmp_path / "unadapted")
    gain_from_all_speech = acoustic_cost(unadapted) - acoustic_cost(digits / "sat/decode_dev")
    assert acoustic_cost(unadapted) - acoustic_cost(tmp_path) > 0.25 * gain_from_all_speech > 0
    assert wer(tmp_path) < wer(digits / "mono/decode_dev")


def test_mismatches_are_refused(digits, tmp_path):
    steps("subset-data", digits / "dev_clean", data := tmp_path / "data")
    decode = ["decode", "--model-dir", digits / "sat", digits / "sat/graph", data, tmp_path / "decode"]
    assert "steps-py make-feats" in refused(*decode)
    steps("make-feats", data)
    assert "--use-energy True against False" in refused(*decode)
    steps("make-feats", "--type", "fbank", data)
    next(data.glob("feats/*/chain.json")).unlink()
    assert "do not fit the model" in refused(*decode)
    assert "made for another model" in refused(*decode[:3], digits / "mono/graph", digits / "dev", tmp_path / "decode")
    assert "no alignments for most" in refused(
        "train-deltas", 100, 400, digits / "dev", digits / "lang", digits / "mono", tmp_path / "tri"
    )
    assert "not decoded with this features" in refused(
        "adapt", digits / "sat/graph", digits / "test", digits / "sat/decode_dev", tmp_path / "m"
    )


def test_what_another_tool_left_is_set_aside(digits, tmp_path):
    shutil.copytree(
        digits / "sat", out := tmp_path / "out", ignore=shutil.ignore_patterns(".steps", "decode*", "graph")
    )
    steps("train-deltas", "--num-iters", 2, 70, 100, digits / "train", digits / "lang", digits / "mono", out)
    for name in ("final.mat", "final.alimdl", "trans.1"):
        assert not (out / name).exists() and (out / ".backup/1" / name).exists()
