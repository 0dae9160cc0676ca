"""MLLR transforms for a whole sweep: sweep-mllr's estimation beside gmm-est-regtree-mllr for each setting, on one core.

Both start from the same stored features and posteriors. Our time includes making the trees, and Kaldi's does not.
"""

import argparse
import os
from itertools import pairwise

from measure import existing, new_folder, timed

from steps_py.console import print_table
from steps_py.jobs.array import thread_limits
from steps_py.kaldi.model_dir import ModelDir, numbered_files
from steps_py.kaldi.tables import read_scp, write_table
from steps_py.recognition.adaptation_options import MllrOptions
from steps_py.steps.adaptation import observations


def processor_seconds() -> float:
    """Of this process and of the programs that it has run."""
    times = os.times()
    return times.user + times.system + times.children_user + times.children_system


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--utterances", type=int, nargs="+", default=[20, 50, 100, 200, 500, 1000])
    parser.add_argument("--classes", type=int, nargs="+", default=[1, 2, 4, 8, 16, 32])
    parser.add_argument("data", type=existing)
    parser.add_argument("model", type=existing, help="without SAT, with alignments of DATA and a folder graph")
    parser.add_argument("work", type=new_folder)
    args = parser.parse_args()
    os.environ |= thread_limits(1)
    from steps_py.recognition.mllr import make_regression_tree
    from steps_py.steps.adaptation.sweep_tasks import estimate_all

    model = ModelDir(args.model)
    posteriors = {}
    observations.store_features(args.work, observations.Features(args.data, model.processing))
    for archive in numbered_files(args.model, "ali.{}.gz", ""):
        folder = new_folder(str(args.work / archive.stem))
        observations.store_posteriors(folder, archive, True, 1)
        posteriors |= read_scp(folder / "post.scp", folder)
    observed = observations.Observations(read_scp(args.work / "feats.scp", args.work), posteriors)
    keys = sorted(posteriors)
    additions = [observed.of(keys[start:end]) for start, end in pairwise([0, *args.utterances])]
    started = processor_seconds()
    estimate_all(
        args.work, model.model, args.model / "graph", additions, observed.of(keys[-100:]), args.classes, MllrOptions()
    )
    ours = processor_seconds() - started
    theirs = 0.0
    for classes in args.classes:
        make_regression_tree(
            args.work, model.model, classes, (args.model / "graph/phones/silence.csl").read_text().strip()
        )
        for size in args.utterances:
            observed.of(keys[:size]).specifiers(args.work)
            write_table(args.work / "spk2utt", {"all": " ".join(keys[:size])})
            before = processor_seconds()
            inputs = "scp:features.scp scp:posteriors.scp regtree ark:/dev/null"
            timed(f"gmm-est-regtree-mllr --spk2utt=ark:spk2utt '{model.model}' {inputs}", args.work)
            theirs += processor_seconds() - before
    print_table(
        ["processor seconds: ours", "Kaldi", "ratio"], [[f"{ours:.1f}", f"{theirs:.1f}", f"{theirs / ours:.0f}"]]
    )


if __name__ == "__main__":
    main()
