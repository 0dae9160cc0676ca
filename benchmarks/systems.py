"""A packed system through `steps-py transcribe`: word errors with and without speaker labels, and the cost."""

import argparse
import shlex

from measure import existing, new_folder, timed

from steps_py.console import print_table
from steps_py.kaldi.datadir import DataDir
from steps_py.kaldi.sources import read_sources
from steps_py.kaldi.tables import read_table
from steps_py.kaldi.utterance_audio import map_utterances
from steps_py.steps.scoring.word_errors import Counts, align_words


def error_percent(references: dict[str, str], hypotheses: dict[str, str]) -> float:
    counts = [Counts.of(align_words(text.split(), hypotheses[key].split())) for key, text in references.items()]
    total = Counts.total(counts)
    return 100 * total.errors / total.words


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("system", type=existing)
    parser.add_argument("data", type=existing, nargs="+")
    parser.add_argument("work", type=new_folder)
    args = parser.parse_args()
    rows = []
    for data in map(DataDir, args.data):
        seconds = sum(map_utterances(read_sources(data), lambda _, audio: audio.length / audio.rate))
        wers = []
        costs = []
        for alone in ("false", "true"):
            words = args.work / f"{data.path.name}.{alone}"
            command = shlex.join(
                ["steps-py", "transcribe", "--ignore-speakers", alone, str(args.system), str(data.path)]
            )
            costs.append(timed(f"{command} >{shlex.quote(str(words))}", args.work))
            wers.append(f"{error_percent(data['text'], read_table(words)):.1f}")
        rows.append([data.path.name, *wers, f"{costs[0].seconds / seconds:.3f}", f"{costs[0].peak_mb:.0f}"])
    print_table(["set", "WER %", "each utterance alone", "real-time factor", "largest process MB"], rows)


if __name__ == "__main__":
    main()
