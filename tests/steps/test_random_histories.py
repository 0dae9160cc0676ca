"""Random sequences of steps, edits, deletions and moves: nothing of the user's is lost, and no result is stale.

STEPS_PY_HISTORIES sets the number of sequences.
"""

import os
import random
import shutil
import subprocess
from pathlib import Path

import pytest
import soundfile
from helpers import STEPS, command, rows, steps, table

from steps_py.kaldi.archives import matrices_from
from steps_py.steps.scoring.result import read_result

RECIPE = {
    "make-data": ["make-data", "--nj", "1", "audio", "words.txt", "data/all"],
    "subset-data": ["subset-data", "data/all", "data/test"],
    "make-feats": ["make-feats", "--nj", "1", "--use-energy=false", "data/test"],
    "decode": ["decode", "--nj", "1", "exp/m/graph", "data/test", "exp/m/decode"],
    "pack": ["pack", "exp/m/decode", "exp/best"],
    "report": ["report", "exp"],
}
OUTPUTS = ("data/all", "data/test", "exp/m/decode", "exp/best", "exp/report")
EVENTS = 14


class History:
    def __init__(self, digits, folder, seed):
        self.rng = random.Random(seed)
        self.folder = folder
        self.root = folder / "0"
        self.recordings = list(table(digits / "test/wav.scp").values())
        self.users_words = []  # each is somewhere in the experiment, for ever
        self.events = []
        self.truths = {}
        shutil.copytree(digits / "mono", self.root / "exp/m", ignore=shutil.ignore_patterns("decode_*", "log", "*.gz"))
        (self.root / "audio/s").mkdir(parents=True)
        for name in ("a.wav", "b.flac"):
            self.record(self.root / "audio/s" / name)
        (self.root / "words.txt").write_text("a ONE TWO\nb NINE\n")

    def new_word(self):
        self.users_words.append(f"MINE{len(self.events)}X")
        return self.users_words[-1]

    def some_output_file(self):
        files = [path for name in OUTPUTS for path in sorted((self.root / name).rglob("*")) if path.is_file()]
        by_folder = {}
        for path in files:
            if not {".steps", ".backup"} & set(path.parts):
                by_folder.setdefault(path.parent, []).append(path)
        return self.rng.choice(self.rng.choice(list(by_folder.values())))

    # What a user does

    def record(self, path=None):
        path = path or self.rng.choice(sorted(self.root.glob("audio/s/*")))
        soundfile.write(path, soundfile.read(self.rng.choice(self.recordings))[0][:24000], 16000)
        os.utime(path, (0, 0))  # with the same size and time as before

    def change_transcripts(self):
        (self.root / "words.txt").write_text(f"a ONE {self.rng.choice(['SIX', 'FOUR', 'TWO TWO'])}\nb NINE\n")

    def correct_a_table(self):
        path = self.root / "data" / self.rng.choice(["all", "test"]) / "text"
        if path.exists():
            path.write_bytes(path.read_bytes().replace(b"\n", f" {self.new_word()}\n".encode(), 1))

    def append_to_an_output(self):
        path = self.some_output_file()
        self.events.append(str(path))
        with path.open("a") as file:
            file.write(f"{self.new_word()}\n")

    def leave_a_note(self):
        word = self.new_word()
        (self.some_output_file().parent / f"{word}.md").write_text(f"# {word}")

    def delete_an_output(self):
        path = self.some_output_file()
        self.users_words = [word for word in self.users_words if word.encode() not in path.read_bytes()]
        path.unlink()

    def retrain(self):
        model = self.root / "exp/m/final.mdl"
        command("gmm-boost-silence", f"--boost={self.rng.choice([0.01, 30])}", "1:2:3:4:5", model, model)

    def move(self):
        self.root = self.root.rename(self.folder / str(len(self.events)))

    # What must hold

    def run(self, name):
        """Whether the step succeeded. If it did, its result is that of a fresh run."""
        reply = subprocess.run([*STEPS, *RECIPE[name]], cwd=self.root, capture_output=True, text=True)
        self.events.append(f"{name}: {reply.stderr}")
        assert "Traceback" not in reply.stderr and (not reply.returncode or "error: " in reply.stderr), self.events
        everything = b"".join(path.read_bytes() for path in self.root.rglob("*") if path.is_file())
        assert all(word.encode() in everything for word in self.users_words), self.events
        if not reply.returncode:
            getattr(self, f"check_{name.replace('-', '_')}")(corrected="your changes" in reply.stderr)
        return not reply.returncode

    def check_make_data(self, corrected):
        if not corrected:
            spoken = {f"s-{key}": words for key, words in table(self.root / "words.txt").items()}
            assert table(self.root / "data/all/text") == spoken, self.events
            copies = table(self.root / "data/all/wav.scp").values()
            for copy, source in zip(copies, sorted(self.root.glob("audio/s/*")), strict=True):
                assert (soundfile.read(copy)[0] == soundfile.read(source)[0]).all(), self.events

    def check_subset_data(self, corrected):
        for name in () if corrected else ("text", "wav.scp"):
            if not (self.root / "data/all" / name).exists():  # the user has deleted it
                assert not (self.root / "data/test" / name).exists(), self.events
                continue
            wanted = {key: value for key, value in table(self.root / "data/all" / name).items() if key[:2] == "s-"}
            assert table(self.root / "data/test" / name) == wanted, self.events

    def check_make_feats(self, corrected):
        ours, fresh = (
            matrices_from(["copy-feats", f"scp:{d}/feats.scp", "ark:-"])
            for d in (self.root / "data/test", self.fresh())
        )
        assert ours.keys() == fresh.keys() and all((ours[key] == fresh[key]).all() for key in ours), self.events

    def check_decode(self, corrected):
        if fresh := self.fresh(decoded=True):
            for name in ("lat.1.gz", "wer_10_0.0"):
                assert (self.root / "exp/m/decode" / name).read_bytes() == (fresh / "decode" / name).read_bytes(), (
                    self.events
                )

    def check_pack(self, corrected):
        [model] = self.root.glob("exp/best/*/final.mdl")
        assert model.read_bytes() == (self.root / "exp/m/final.mdl").read_bytes(), self.events
        self.check_errors(read_result(self.root / "exp/m/decode/scoring_kaldi/result.json").rate.errors)

    def check_report(self, corrected):
        [row] = rows(self.root / "exp/report/results.csv")
        self.check_errors(int(row["errors"]))

    def check_errors(self, errors):
        if fresh := self.fresh(decoded=True):
            assert errors == read_result(fresh / "decode/scoring_kaldi/result.json").rate.errors, self.events

    def fresh(self, decoded=False):
        """Features, and a decode, from the test set's audio as it is now. None if that can no longer be had."""
        data = self.root / "data/test"
        try:
            tables = {name: (data / name).read_bytes() for name in ("wav.scp", "utt2spk", "text")}
            audio = [Path(path).read_bytes() for path in table(data / "wav.scp").values()]
        except OSError:
            return None
        state = (*tables.values(), *audio, (self.root / "exp/m/final.mdl").read_bytes())
        fresh = self.truths.setdefault(state, self.folder / f"fresh{len(self.truths)}")
        if not fresh.exists():
            fresh.mkdir()
            for name, content in tables.items():
                (fresh / name).write_bytes(content)
            steps(*RECIPE["make-feats"][:-1], fresh)
        if decoded and not (fresh / "decode").exists():
            model = self.root / "exp/m"
            steps("decode", "--nj", 1, "--model-dir", model, model / "graph", fresh, fresh / "decode")
        return fresh


@pytest.mark.parametrize("seed", range(int(os.environ.get("STEPS_PY_HISTORIES", "1"))))
def test_a_random_history(digits, tmp_path, seed):
    history = History(digits, tmp_path, seed)
    assert all(history.run(name) for name in RECIPE), history.events
    changes = [
        history.record,
        history.change_transcripts,
        history.correct_a_table,
        history.append_to_an_output,
        history.leave_a_note,
        history.delete_an_output,
        history.retrain,
        history.move,
    ]
    for _ in range(EVENTS):
        change = history.rng.choice(changes)
        history.events.append(change.__name__)
        change()
        first = history.rng.randrange(len(RECIPE))
        for name in list(RECIPE)[first : first + history.rng.randrange(1, 4)]:
            history.run(name)

    # Whatever has happened, new inputs and the whole recipe give a result again.
    history.events.append("the end")
    (history.root / "words.txt").write_text("a EIGHT\nb NINE\n")
    assert all(history.run(name) for name in RECIPE), history.events
