"""Tasks that gather statistics from one shard, and those that turn all shards' statistics into a model."""

import math
import re
from pathlib import Path

from steps_py.errors import UserError
from steps_py.files import read_text, write_atomically
from steps_py.kaldi.lang import Lang
from steps_py.kaldi.model_dir import read_info
from steps_py.kaldi.processing import Processing
from steps_py.kaldi.programs import flags, reading, run, task_log_text
from steps_py.steps.gmm.alignment_tasks import alignment_posteriors, feature_dimension, sorted_archive

MODEL = "final.mdl"
OCCUPANCIES = "final.occs"
TREE = "tree"
MATRIX = "final.mat"
STATISTICS = "stats"
# LDA and MLLT look at about one frame in this many.
RANDOM_PRUNING = "--rand-prune=4.0"


def initialise_monophones(folder: Path, lang_dir: Path, features: Path) -> int:
    """A flat start; returns the number of Gaussians."""
    lang = Lang(lang_dir)
    dimension = feature_dimension(features)
    options = flags(shared_phones=lang.file("phones/sets.int"), train_feats=f"ark:{features}")
    run(["gmm-init-mono", *options, lang.file("topo"), dimension, folder / MODEL, folder / TREE])
    return read_info("gmm-info", folder / MODEL)["number of gaussians"]


def accumulate(folder: Path, model: Path, features: Path, alignments: Path) -> None:
    run(["gmm-acc-stats-ali", model, f"ark:{features}", sorted_archive(alignments), folder / STATISTICS])


def accumulate_two_streams(folder: Path, model: Path, features: Path, other: Path, alignments: Path) -> None:
    """Gaussians are picked on `features`, and learn from `other`."""
    streams = [f"ark:{features}", sorted_archive(other), "ark,s,cs:-"]
    run(["ali-to-post", f"ark:{alignments}", "ark:-"], ["gmm-acc-stats-twofeats", model, *streams, folder / STATISTICS])


def update_model(folder: Path, model: Path, statistics: list[Path], options: list[str]) -> float:
    """Returns the log-likelihood per frame before the update."""
    total = reading(["gmm-sum-accs", "-", *statistics]) if len(statistics) > 1 else statistics[0]
    run(["gmm-est", f"--write-occs={folder / OCCUPANCIES}", *options, model, total, folder / MODEL])
    found = re.search(r"avg like per frame = (\S+)", task_log_text())
    likelihood = float(found[1]) if found else 0.0
    if not math.isfinite(likelihood):
        raise UserError("the likelihood is not finite. Are the features finite and not constant?")
    return likelihood


def accumulate_tree(
    folder: Path, lang_dir: Path, model: Path, features: Path, alignments: Path, context: list[str]
) -> None:
    independent = f"--ci-phones={Lang(lang_dir).value('phones/context_indep.csl')}"
    inputs = [f"ark:{features}", sorted_archive(alignments)]
    run(["acc-tree-stats", *context, independent, model, *inputs, folder / STATISTICS])


def build_tree(
    folder: Path, lang_dir: Path, statistics: list[Path], leaves: int, threshold: float, context: list[str]
) -> int:
    """Cluster the states and give each one Gaussian; returns how many there are."""
    lang = Lang(lang_dir)
    total = folder / STATISTICS
    questions = folder / "questions.int"
    topology = lang.file("topo")
    run(["sum-tree-stats", total, *statistics])
    run(["cluster-phones", *context, total, lang.file("phones/sets.int"), questions])
    write_atomically(questions, read_text(questions) + read_text(lang.file("phones/extra_questions.int")))
    run(["compile-questions", *context, topology, questions, folder / "questions"])
    size = flags(max_leaves=leaves, cluster_thresh=threshold)
    roots = lang.file("phones/roots.int")
    run(["build-tree", *context, *size, total, roots, folder / "questions", topology, folder / TREE])
    run(["gmm-init-model", f"--write-occs={folder / OCCUPANCIES}", folder / TREE, total, topology, folder / MODEL])
    return read_info("tree-info", folder / TREE)["num-pdfs"]


def accumulate_lda(folder: Path, shard: Path, spliced: Processing, model: Path, alignments: Path, silence: str) -> None:
    command = ["acc-lda", RANDOM_PRUNING, model, spliced.specifier(shard), "ark,s,cs:-", folder / STATISTICS]
    run(*alignment_posteriors(alignments, model, silence), command)


def estimate_lda(folder: Path, statistics: list[Path], dimension: int) -> None:
    run(["est-lda", *flags(write_full_matrix=folder / "full.mat", dim=dimension), folder / MATRIX, *statistics])


def accumulate_mllt(folder: Path, model: Path, features: Path, alignments: Path, silence: str) -> None:
    command = ["gmm-acc-mllt", RANDOM_PRUNING, model, f"ark:{features}", "ark,s,cs:-", folder / STATISTICS]
    run(*alignment_posteriors(alignments, model, silence), command)


def estimate_mllt(folder: Path, model: Path, matrix: Path, statistics: list[Path]) -> None:
    """Writes the change, and the model and the whole matrix after it."""
    run(["est-mllt", folder / "change", *statistics])
    run(["gmm-transform-means", folder / "change", model, folder / MODEL])
    run(["compose-transforms", folder / "change", matrix, folder / MATRIX])
