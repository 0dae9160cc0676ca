"""Tiny nnet3 models with random weights, in the directories that upstream's recipes would leave."""

import hashlib
import shutil

import numpy as np
import pytest
from helpers import command, small_data, table, write

from steps_py.cli.main import cli

CHAIN, CHAIN_GRAPH = "exp/chain/tdnn", "exp/chain/tree/graph"
PLAIN, PLAIN_GRAPH = "exp/nnet3/plain", "exp/mono/graph"
WORDS = ["ONE", "TWO", "THREE", "FOUR", "FIVE", "SIX"]
DIMENSION = 12
MFCC_CONF = f"--use-energy=false  # as for networks\n--num-mel-bins={DIMENSION}\n--num-ceps={DIMENSION}\n"
CHAIN_TOPOLOGY = """<Topology> <TopologyEntry> <ForPhones> {} </ForPhones>
<State> 0 <ForwardPdfClass> 0 <SelfLoopPdfClass> 1 <Transition> 0 0.5 <Transition> 1 0.5 </State>
<State> 1 </State> </TopologyEntry> </Topology>
"""
NETWORK = """input-node name=input dim={dimension}
{ivector_node}
component name=a type=AffineComponent input-dim={inputs} output-dim=30 param-stddev={first_spread}
component-node name=a component=a input=Append(Offset(input, -2), input, Offset(input, 2){ivector})
component name=b type=TanhComponent dim=30
component-node name=b component=b input=a
component name=c type=AffineComponent input-dim=30 output-dim={pdfs} param-stddev={spread}
component-node name=c component=c input=b
output-node name=output input=c
"""


def step(*words):
    """In this process, which is quicker than a new one."""
    cli.main([str(word) for word in words], standalone_mode=False)


def shell(folder, script):
    return command("bash", "-eo", "pipefail", "-c", script, cwd=folder)


def make_recipe(root):
    """Data with features, a chain model with i-vectors, a plain model, and their graphs."""
    small_data(root / "data", speakers=2, utterances=3, seconds=1.5)
    write(root / "conf", **{"mfcc_hires.conf": MFCC_CONF})
    write(
        root / "dict",
        lexicon_txt="<UNK> SIL\n" + "".join(f"{word} {word[0]} {word[-1]}\n" for word in WORDS),
        nonsilence_phones_txt="\n".join("OETFRSX"),
        silence_phones_txt="SIL\n",
        optional_silence_txt="SIL\n",
    )
    step("make-feats", "--nj", 1, "--config", root / "conf/mfcc_hires.conf", root / "data")
    step("prepare-lang", root / "dict", "<UNK>", root / "lang")
    step("format-lm", "--word-loop", root / "lang", root / "lang_test")
    make_chain_model(root, make_extractor(root))
    make_plain_model(root)
    for graph in (root / CHAIN_GRAPH, root / PLAIN_GRAPH):
        step("make-graph", root / "lang_test", graph.parent, graph)
    return root


def make_extractor(root):
    folder = write(
        root / "exp/nnet3/extractor",
        splice_opts="--left-context=1 --right-context=1 \n",
        online_cmvn_iextractor="",
        **{"online_cmvn.conf": "--cmn-window=80\n--speaker-frames=80\n--global-frames=20\n"},
    )
    projection = np.random.default_rng(0).normal(0, 0.1, (6, 3 * DIMENSION))
    np.savetxt(folder / "final.mat", projection, header="[", footer="]", comments="")
    shell(
        folder,
        """
        feats=scp:../../../data/feats.scp
        compute-cmvn-stats $feats global_cmvn.stats
        apply-cmvn-online global_cmvn.stats $feats ark:- | splice-feats $(cat splice_opts) ark:- ark:- |
          transform-feats final.mat ark:- ark:- |
          gmm-global-init-from-feats --num-gauss=4 --num-iters=4 ark:- final.dubm
        gmm-global-to-fgmm final.dubm - | ivector-extractor-init --ivector-dim=4 - final.ie
        """,
    )
    (folder / "final.ie.id").write_text(hashlib.md5((folder / "final.ie").read_bytes()).hexdigest() + "\n")
    return folder


def make_tree(root, name, topology):
    folder = write(root / name, topo=topology)
    shell(root, f"gmm-init-mono --shared-phones=lang/phones/sets.int {name}/topo 1 {name}/final.mdl {name}/tree")
    return folder


def make_network(tree_dir, folder, takes_ivectors, first_spread, spread):
    pdfs = int(command("tree-info", tree_dir / "tree").split("num-pdfs ")[1].split()[0])
    config = NETWORK.format(
        dimension=DIMENSION,
        ivector_node="input-node name=ivector dim=4" if takes_ivectors else "",
        ivector=", Scale(10, ReplaceIndex(ivector, t, 0))" if takes_ivectors else "",
        inputs=3 * DIMENSION + (4 if takes_ivectors else 0),
        pdfs=pdfs,
        spread=spread,
        first_spread=first_spread,
    )
    write(folder, config=config)
    shutil.copy(tree_dir / "tree", folder)
    command("nnet3-init", folder / "config", folder / "raw")
    command("nnet3-am-init", tree_dir / "final.mdl", folder / "raw", folder / "final.mdl")
    # Upstream leaves the GMM's matrix and splicing in such a directory, where they mean nothing.
    write(folder, splice_opts="--left-context=3 --right-context=3\n", **{"final.mat": "[ 1 2 ]\n"})
    return pdfs


def make_chain_model(root, extractor):
    phones = [(root / "lang/phones" / name).read_text().split() for name in ("silence.int", "nonsilence.int")]
    tree_dir = make_tree(root, "exp/chain/tree", CHAIN_TOPOLOGY.format(" ".join(phones[0] + phones[1])))
    folder = root / "exp/chain/tdnn"
    make_network(tree_dir, folder, takes_ivectors=True, first_spread=0.05, spread=0.5)
    write(folder, cmvn_opts="--config=conf/online_cmvn.conf\n", online_cmvn="", frame_subsampling_factor="3")
    shutil.copy(extractor / "online_cmvn.conf", root / "conf")
    for name in ("global_cmvn.stats", "final.ie.id"):
        shutil.copy(extractor / name, folder)


def make_plain_model(root):
    tree_dir = make_tree(root, "exp/mono", (root / "lang/topo").read_text())
    folder = root / "exp/nnet3/plain"
    pdfs = make_network(tree_dir, folder, takes_ivectors=False, first_spread=0.5, spread=5)
    counts = np.random.default_rng(0).integers(1, 1000, pdfs)
    write(folder, cmvn_opts="--norm-vars=true\n", counts=f"[ {' '.join(str(count) for count in counts)} ]\n")
    shell(folder, "nnet3-am-adjust-priors final.mdl counts final.mdl")


def make_online_copy(root, folder):
    """As it is published: with paths of another machine, and without cmvn_opts."""
    shutil.copytree(root / "exp/nnet3/extractor", folder / "ivector_extractor")
    for name in ("final.mdl", "tree", "frame_subsampling_factor", "online_cmvn", "global_cmvn.stats"):
        shutil.copy(root / "exp/chain/tdnn" / name, folder)
    files = {
        "mfcc.conf": MFCC_CONF,
        "online.conf": "--feature-type=mfcc\n--mfcc-config=/gone/conf/mfcc.conf\n"
        "--cmvn-config=/gone/conf/online_cmvn.conf\n--global-cmvn-stats=/gone/global_cmvn.stats\n",
        "ivector_extractor.conf": "--diag-ubm=/gone/ivector_extractor/final.dubm\n"
        "--max-count=5\n--ivector-period=7\n--online-cmvn-iextractor=true\n",
    }
    shutil.copy(root / "conf/online_cmvn.conf", write(folder / "conf", **files))
    return folder


def best_paths(root, lattices, lm_weight=10, penalty=0.0):
    """The words and the acoustic cost of each utterance, from a command that writes lattices."""
    shell(
        root,
        f"""{lattices} | lattice-1best --lm-scale={lm_weight} --word-ins-penalty={lm_weight * penalty} ark:- ark:- |
        nbest-to-linear ark:- ark:/dev/null ark,t:words ark:/dev/null ark,t:costs""",
    )
    spelling = {number: word for word, number in table(root / "lang/words.txt").items()}
    words = {}
    for key, numbers in table(root / "words").items():
        words[key] = " ".join(spelling[number] for number in numbers.split())
    return words, {key: float(cost) for key, cost in table(root / "costs").items()}


def assert_same_paths(root, decode, reference):
    words, costs = best_paths(root, f"gzip -dc {decode}/lat.*.gz")
    expected_words, expected_costs = best_paths(root, reference)
    assert len(set(expected_words.values())) >= 4  # or the comparison could hardly fail
    assert words == expected_words
    assert costs == pytest.approx(expected_costs, rel=1e-4)
