"""The task that finds the best words of lattices, with their times."""

from pathlib import Path

from steps_py.kaldi.lang import Lang
from steps_py.kaldi.programs import gunzipped, output_of
from steps_py.steps.scoring.result import Setting
from steps_py.steps.scoring.tasks import best_word_sequences
from steps_py.steps.scoring.word_errors import align_words

Timed = tuple[str, float, float]  # a word, its first frame, and its number of frames


def best_words(
    folder: Path,
    lattices: list[Path],
    setting: Setting,
    combined: list[Path],
    combined_setting: Setting,
    graph: Path,
    model: Path,
) -> dict[str, list[Timed]]:
    """The words are those of `combined`, if there are any such archives; the times are always from `lattices`."""
    lang, timed = Lang(graph), dict[str, list[Timed]]()
    spelling = {number: word for word, number in lang.words.items()}
    weights = [f"--lm-scale={setting.lm_weight}", f"--word-ins-penalty={setting.lm_weight * setting.penalty}"]
    lexicon = lang.file("phones/align_lexicon.int")
    lines = output_of(
        ["lattice-1best", *weights, f"ark:{gunzipped(*lattices)}", "ark:-"],
        ["lattice-align-words-lexicon", lexicon, model, "ark:-", "ark:-"],
        ["lattice-1best", "ark:-", "ark:-"],
        ["nbest-to-ctm", "--frame-shift=1", "ark:-", "-"],
    )
    for key, _, start, frames, word in map(str.split, lines.decode().splitlines()):
        timed.setdefault(key, []).append((spelling[int(word)], float(start), float(frames)))
    chosen = combined_setting if combined else setting
    paths = (path for archive in combined or lattices for path in best_word_sequences(archive, [chosen]))
    return {key: with_times([spelling[number] for number in path], timed.get(key, [])) for key, [path] in paths}


def with_times(words: list[str], timed: list[Timed]) -> list[Timed]:
    """A word takes the time of the one that it stands for; one that has none lasts no time."""
    result, places, end = [], iter(timed), 0.0
    for _, word, operation in align_words([word for word, *_ in timed], words):
        _, start, frames = (word, end, 0.0) if operation == "I" else next(places)
        end = start + frames
        if operation != "D":
            result.append((word, start, frames))
    return result
