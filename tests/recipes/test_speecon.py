import numpy as np
import pytest
from helpers import ROOT, rows, steps, table
from recipe_runs import copy_recipe, local_script, run_recipe

from local.speecon.corpus import phone_name, read_label, spoken_words

CZECH = {
    **{"ZERO": "nula", "OH": "jeden", "ONE": "jedna", "TWO": "dvě", "THREE": "tři", "FOUR": "čtyři", "FIVE": "pět"},
    **{"SIX": "šest", "SEVEN": "sedm", "EIGHT": "osm", "NINE": "devět"},
}
SAMPA = {"TH": "P\\", "S": "t_s", "AY": "a:"}
DIGITS = ROOT / "egs/speecon/conf/digits_cs.txt"


@pytest.fixture(scope="module")
def corpus(noises, tmp_path_factory):
    """Synthetic English voices under Czech words, in ISO-8859-2."""
    root = tmp_path_factory.mktemp("speecon")
    local_script("demo.prepare", "--voices", 14, "--utterances", 13, root)
    for path in [root / "train_clean/text", *root.glob("dict/*.txt")]:
        names = CZECH | (SAMPA if path.parent.name == "dict" else {})
        lines = (" ".join(names.get(word, word) for word in line.split()) for line in path.read_text().splitlines())
        path.write_text("".join(f"{line}\n" for line in lines))
    words = ["--digits", DIGITS, "--sessions", 1, root / "train_clean", root / "dict", noises]
    local_script("speecon.standin", *words, root / "it's speecon")
    return root / "it's speecon"


def test_the_recipe_makes_every_table(corpus, tmp_path):
    assert "šest".encode("iso-8859-2") in (corpus / "ADULT1CS/TABLE/LEXICON.TBL").read_bytes()
    copy_recipe("speecon", tmp_path)
    options = ["--mixtures", 2, "--test-subsets", "all", "--test-channels", 1, "--amounts", "3,9", "--classes", "1,4"]
    output = run_recipe(tmp_path, "--corpus", corpus, *options)
    assert all(f"Table {number}" in output for number in range(2, 9))
    assert "čtyři" in (tmp_path / "data/plain/cs1_digits/text").read_text()
    assert "jeden" not in (tmp_path / "data/plain/cs1_digits/text").read_text()  # a form of jedna
    speakers = [set(table(tmp_path / f"data/plain/{name}/spk2utt")) for name in ("train_all", "cs1_dev", "cs1_digits")]
    assert len(set.union(*speakers)) == sum(map(len, speakers))
    means = {row["WER %"]: float(row["mean"]) for row in rows(tmp_path / "exp/report/table8.csv") if row["mean"]}
    assert means["M-C, oracle"] <= means["M-C, held out"] < 50
    assert (tmp_path / "exp/report/adaptation_amount.png").stat().st_size > 10_000


def test_a_copy_that_differs_in_all_that_is_unverified(corpus, tmp_path):
    """Lower-case names, LF, big-endian samples, no SNRs, the table beside the corpus, and a file gone."""
    for path in corpus.glob("ADULT1CS/**/*.*"):
        content = path.read_bytes()
        if path.suffix == ".CSO":
            content = content.replace(b"\r", b"").replace(b"lohi", b"10").replace(b"SNQ", b"CMT")
        elif path.suffix != ".TBL":
            content = np.frombuffer(content, "<i2").astype(">i2").tobytes()
        copy = tmp_path / str(path.relative_to(corpus)).lower().replace("adult1cs/table", "table")
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(content)
    next(tmp_path.rglob("sa000cc1.cs1")).unlink()
    prepare = ["speecon.prepare", "--digits", DIGITS]
    assert "no audio for channel 1, and are left out: SA000-CC1" in local_script(
        *prepare, tmp_path / "adult1cs", tmp_path / "a"
    )
    local_script(*prepare, corpus, tmp_path / "b")
    for copy in "ab":
        steps("denoise", "--nj", 1, tmp_path / copy / "plain/cs0_dev", tmp_path / copy / "denoised")
    files = [[path.read_bytes() for path in sorted(tmp_path.glob(f"{copy}/denoised/wav/*"))] for copy in "ab"]
    assert files[0] and files[0] == files[1]
    snrs = {row["subset"]: float(row["CS0 SNR dB"]) for row in rows(tmp_path / "a/lists/snrs.csv")}
    assert snrs["OFFICE"] > snrs["CAR"] + 8
    assert "--encoding" in local_script(*prepare, "--encoding", "latin1", corpus, tmp_path / "c", ok=False)


def test_labels_markers_and_phones(tmp_path):
    (tmp_path / "label").write_bytes(
        b"LHD: SAM, 6.1\r\ncmt: a: b\r\nLBO: 0,,9,[sta] *Dva, [spk]\r\nEXT: ** t~ # 2\r\nELF:"
    )
    assert spoken_words(read_label(tmp_path / "label", "iso-8859-2")["LBO"]) == ["dva", "<NOISE>", "<UNK>", "<UNK>"]
    assert [phone_name(symbol) for symbol in ("a:", "t_S", "J\\", "2")] == ["a.long", "t.S", "J.alt", ".u32x"]
