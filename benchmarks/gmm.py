"""From features to scored SAT decodes: our steps beside upstream's scripts, on the same features and cores."""

import argparse
import re
import shlex
from pathlib import Path

from measure import ROOT, existing, link_upstream, new_folder, timed

from steps_py.console import print_table

THEIR_TRAINING = """
data="data/train data/lang"
steps/train_mono.sh --nj {nj} $data exp/mono
steps/align_si.sh --nj {nj} $data exp/mono exp/mono_ali
steps/train_deltas.sh {their_size} $data exp/mono_ali exp/deltas
steps/align_si.sh --nj {nj} $data exp/deltas exp/deltas_ali
steps/train_lda_mllt.sh {their_size} $data exp/deltas_ali exp/lda
steps/align_si.sh --nj {nj} $data exp/lda exp/lda_ali
steps/train_sat.sh {their_size} $data exp/lda_ali exp/x+sat
"""
THEIR_DECODING = """
utils/mkgraph.sh data/lang_test exp/x+sat exp/x+sat/graph
for set in {sets}; do steps/decode_fmllr.sh --nj {nj} exp/x+sat/graph data/$set exp/x+sat/decode_$set; done
"""
OUR_TRAINING = "bash {train_gmms} {our_size} data/train exp/x --nj {nj}"
OUR_DECODING = """
dir=exp/x+sat
steps-py make-graph data/lang_test $dir $dir/graph
for set in {sets}; do
  steps-py decode --nj {nj} --by noise --dev $dir/decode_{dev} $dir/graph data/$set $dir/decode_$set
done
"""


def wers(model: Path, sets: list[str]) -> list[str]:
    """With the weights that are best on the first set."""
    best = Path((model / f"decode_{sets[0]}/scoring_kaldi/best_wer").read_text().split()[-1]).name
    return [re.findall(r"%WER (\S+)", (model / f"decode_{name}" / best).read_text())[0] for name in sets]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kaldi", type=existing, required=True, help="a checkout of github.com/kaldi-asr/kaldi")
    parser.add_argument("--data", type=existing, required=True, help="has lang, lang_test and the sets, with features")
    parser.add_argument("--train", default="train_multi")
    parser.add_argument("--sets", default="dev_noisy test_clean test_seen test_unseen", help="the dev set comes first")
    parser.add_argument("--our-size", default="1000 6000", help="leaves and Gaussians")
    parser.add_argument("--their-size", default="1800 9000")
    parser.add_argument("--nj", type=int, default=2)
    parser.add_argument("work", type=new_folder)
    args = parser.parse_args()
    sets = args.sets.split()
    values = vars(args) | {"dev": sets[0], "train_gmms": shlex.quote(str(ROOT / "local/common/train_gmms.sh"))}
    link_upstream(args.kaldi, args.work / "upstream")
    rows = []
    for side, scripts in (("ours", (OUR_TRAINING, OUR_DECODING)), ("upstream", (THEIR_TRAINING, THEIR_DECODING))):
        folder, data = args.work / side, shlex.quote(str(args.data))
        copies = [f"steps-py subset-data {data}/{name} data/{name}" for name in sets]
        timed(
            f"{'; '.join(copies)}; steps-py subset-data {data}/{args.train} data/train; cp -r {data}/lang* data", folder
        )
        costs = [timed(script.format(**values), folder) for script in scripts]
        seconds = [f"{value:.0f}" for value in (*(cost.seconds for cost in costs), sum(cost.seconds for cost in costs))]
        rows.append([side, *seconds, f"{max(cost.peak_mb for cost in costs):.0f}", *wers(folder / "exp/x+sat", sets)])
    print_table(["", "training s", "decoding s", "both s", "largest process MB", *sets], rows)


if __name__ == "__main__":
    main()
