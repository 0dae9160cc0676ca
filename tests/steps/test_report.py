import json
import re
import shutil
import subprocess

import pytest
from helpers import rows, steps, write

HOSTILE = "<script>document.title='x'</script><img/src=x/onerror=alert(1)>"


@pytest.fixture(scope="module")
def report(digits, tmp_path_factory):
    root = tmp_path_factory.mktemp("report")
    steps("denoise", digits / "test", data := root / "data/ess/test")
    steps("make-feats", "--use-energy=false", data)
    first, *others = (data / "text").read_text().splitlines(keepends=True)
    write(data, text=first.strip() + f" {HOSTILE}" * 9 + "\n" + "".join(others))
    # Scoring takes punctuation out of words, unless the lexicon has them as they are.
    graph = shutil.copytree(digits / "mono/graph", root / "graph")
    (graph / "words.txt").write_text((graph / "words.txt").read_text() + f"{HOSTILE} 999\n")
    words = ["--system", f"$\\bad{HOSTILE}$", "--by", "utt2snr", "--model-dir", digits / "mono", graph]
    steps("decode", *words, data, root / "exp/a/decode")
    write(root / "exp/net", **{"learning_curve.tsv": "epoch\theld_out_accuracy\n1\t0.4\n2\t0.6\n"})
    steps("report", root / "exp")
    return root / "exp/report"


def test_the_page_stands_alone_and_the_figures_are_in_files(report):
    page, figures = (report / "index.html").read_text(), json.loads((report / "report.json").read_text())
    assert "<script" not in page and "<img/" not in page and page.count("&lt;script&gt;") > 9
    assert {link[:5] for link in re.findall(r' (?:src|href)="([^#"][^"]*)', page)} == {"data:"}
    assert all(f'id="{section}"' in page for section in ("wer", "snr", "curves", "audio", "worst", "time"))
    assert [row["errors"] for row in rows(report / "results.csv")] == [str(figures["results"][0]["errors"])]
    assert figures["worst"][0]["errors"] >= 9 and "denoise" in {row["step"] for row in rows(report / "times.csv")}


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_a_browser_shows_the_pictures_plays_the_sounds_and_runs_no_transcript(report, tmp_path):
    probe = """<iframe src="index.html"></iframe><script>onload = () => setTimeout(() => {
        const page = frames[0].document, all = name => [...page.querySelectorAll(name)];
        document.body.textContent = JSON.stringify([page.title, all("img").map(one => one.naturalWidth > 400),
            all("audio").map(one => one.duration > 1), page.body.innerText.includes("onerror=alert")]);
    }, 2000)</script>"""
    (report / "probe.html").write_text(probe)
    options = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking", "--no-first-run"]
    options += ["--allow-file-access-from-files", "--virtual-time-budget=9000", f"--user-data-dir={tmp_path}"]
    shown = subprocess.run(["chromium", *options, "--dump-dom", report / "probe.html"], capture_output=True, timeout=90)
    title, pictures, sounds, is_text = json.loads(re.search(rb"<body>(.*)</body>", shown.stdout, re.DOTALL)[1])
    assert title.startswith("Results of") and pictures == [True] * 4 and sounds == [True] * 2 and is_text
