import shutil
import sys

from helpers import command, rows, steps, table
from recipe_runs import TINY_CONFORMER, copy_recipe, run_recipe


def test_from_a_folder_of_audio_to_a_transcript(digits, tmp_path):
    lines = []
    for key, path in list(table(digits / "train/wav.scp").items())[::2]:
        (folder := tmp_path / "my audio" / key.split("-")[-2]).mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, folder / f"{key}.wav")
        lines.append(f"{key}.wav\t{table(digits / 'train/text')[key].capitalize()}.\r\n")
    lines[0] = lines[0].replace(".\r", ", qwxz! [cough]\r")
    (tmp_path / "words.txt").write_text("\ufeff" + "".join(lines), newline="")
    recipe = copy_recipe("template", tmp_path / "recipe")
    (recipe / "conf/nnet/conformer-laptop.conf").write_text(TINY_CONFORMER)
    output = run_recipe(recipe, "--audio", "my audio", "--transcripts", "words.txt", "--epochs", 2, cwd=tmp_path)
    assert "cannot be recognised: QWXZ" in output
    speakers = [set(table(recipe / "data" / name / "spk2utt")) for name in ("train", "dev", "test")]
    assert len(set.union(*speakers)) == sum(map(len, speakers)) == 14
    assert {"mel+adaptive+gmm+sat", "conformer+gmm+sat"} <= {
        row["system"] for row in rows(recipe / "exp/report/results.csv")
    }
    key, path = next(iter(table(recipe / "data/train/wav.scp").items()))
    assert steps("transcribe", recipe / "exp/best", path).split()[1:] == table(recipe / "data/train/text")[key].split()


def test_other_languages_need_a_lexicon_or_letters(digits, tmp_path):
    steps("subset-data", digits / "train", data := tmp_path / "data")
    (data / "text").write_text("".join(f"{key} Čtyři, dvě.\n" for key in table(data / "utt2spk")))
    prepare = [sys.executable, "-m", "local.template.prepare", data, tmp_path / "out"]
    assert "--letters true" in command(*prepare, ok=False)
    command(*prepare, "--lexicon", "letters")
    assert "DVĚ u44x u56x u11ax" in (tmp_path / "out/dict/lexicon.txt").read_text()
    (tmp_path / "lexicon").write_text("\ufeffdvě\td v j e\r\n\r\nčtyři(2) tS t i r i\r\n", newline="")
    command(*prepare, "--lexicon", tmp_path / "lexicon")
    assert "ČTYŘI tS t i r i" in (tmp_path / "out/dict/lexicon.txt").read_text()
