"""Both directions with the scripts of egs/wsj/s5."""

import random
import shutil

import pytest
from helpers import STEPS, command, steps, table, wer, write
from nnet3_models import CHAIN, CHAIN_GRAPH, PLAIN, PLAIN_GRAPH, assert_same_paths, make_recipe

from steps_py.kaldi.split import speaker_split


@pytest.fixture
def here(upstream, digits):
    """Upstream's scripts take no odd paths, so they get the clean speech, the noise being added here."""
    for name in ("train", "dev"):
        steps("add-noise", "--snrs", "20,10", digits / f"{name}_clean", upstream / "data" / name)
    shutil.copytree(digits / "dict", upstream / "dict")
    write(upstream / "conf", **{"mfcc.conf": "--use-energy=false\n"})
    return upstream


def script(folder, text):
    return command("bash", "-ec", f". ./path.sh\n{text}", cwd=folder)


@pytest.mark.parametrize("seed", range(20))
def test_the_speaker_split_is_upstreams(upstream, seed):
    rng = random.Random(seed)
    speakers = [[f"s{s:02d}-{u:02d}" for u in range(rng.choice([1, 2, 5, 40]))] for s in range(rng.randint(1, 30))]
    count = rng.randint(1, len(speakers))
    write(upstream, utt2spk="".join(f"{key} {key[:3]}\n" for keys in speakers for key in keys))
    command("utils/split_scp.pl", "--utt2spk=utt2spk", "utt2spk", *range(count), cwd=upstream)
    assert speaker_split(speakers, count) == [list(table(upstream / str(job))) for job in range(count)]


@pytest.mark.parametrize(
    "options",
    ["", "--position-dependent-phones false --sil-prob 0.2", "--share-silence-phones true --num-sil-states 1"],
)
def test_lang_directories_are_upstreams(here, options):
    with (here / "dict/lexicon.txt").open("a") as lexicon:
        lexicon.write("TOO T UW\nSIXTY S IH K S T IY\n[NOISE] NSN\n")
    write(here / "dict", silence_phones_txt="SIL\nNSN\n")
    output = script(
        here,
        f"""
        steps-py prepare-lang {options} dict '<UNK>' tmp ours
        utils/prepare_lang.sh {options} dict '<UNK>' tmp theirs >/dev/null
        steps-py format-lm --text data/train ours ours_test
        utils/validate_lang.pl ours_test
        """,
    )
    assert "SUCCESS [validating lang directory ours_test]" in output
    for path in (
        *here.glob("theirs/phones/*"),
        here / "theirs/phones.txt",
        here / "theirs/words.txt",
        here / "theirs/topo",
    ):
        ours = here / "ours" / path.relative_to(here / "theirs")
        assert ours.read_text().replace("1.0", "1").split() == path.read_text().replace("1.0", "1").split(), path


def test_their_scripts_on_our_directories(here):
    output = script(
        here,
        """
        steps-py make-feats data/train; steps-py make-feats data/dev
        steps-py prepare-lang dict '<UNK>' lang; steps-py format-lm --word-loop lang lang_test
        steps-py train-mono --nj 3 --totgauss 300 data/train lang mono
        steps-py train-lda-mllt --nj 3 100 400 data/train lang mono lda
        steps-py train-sat --nj 3 100 400 data/train lang lda sat
        steps-py make-graph lang_test sat sat/graph; steps-py decode --nj 2 sat/graph data/dev sat/ours
        utils/validate_data_dir.sh data/train
        utils/mkgraph.sh lang_test sat sat/their_graph
        steps/decode_fmllr.sh --cmd "steps-py run" --nj 2 sat/their_graph data/dev sat/theirs
        steps/decode.sh --nj 2 --transform-dir sat/ours --skip-scoring true sat/graph data/dev sat/our_transforms
        steps/align_fmllr.sh --cmd "steps-py run" --nj 3 --use-graphs true data/train lang sat sat_ali
        steps/train_sat.sh --num-iters 4 --max-iter-inc 2 100 400 data/train lang sat sat2
        cp -r sat/ours sat/rescored; local/score.sh data/dev sat/graph sat/rescored
        """,
    )
    assert "Successfully validated" in output and "Using transforms from sat" in output
    assert all(
        "errors on 0" in path.read_text() or "0 with errors" in path.read_text()
        for path in here.glob("sat2/log/acc.1.*")
    )
    assert wer(here / "sat/rescored") == wer(here / "sat/ours") == pytest.approx(wer(here / "sat/theirs"), abs=4)


def test_our_steps_on_their_directories(here):
    script(
        here,
        """
        for set in train dev; do
          utils/copy_data_dir.sh data/$set $set; steps/make_mfcc.sh --nj 2 $set; steps/compute_cmvn_stats.sh $set
        done
        utils/prepare_lang.sh dict '<UNK>' tmp lang
        steps/train_mono.sh --nj 3 --num-iters 10 --max-iter-inc 8 --totgauss 300 train lang mono
        steps/train_sat.sh --num-iters 6 --max-iter-inc 4 --realign-iters 3 100 400 train lang mono sat
        steps-py validate-data train; steps-py format-lm --word-loop lang lang_test
        utils/mkgraph.sh lang_test sat sat/graph; steps/decode_fmllr.sh --nj 2 sat/graph dev sat/theirs
        steps-py train-deltas --cmd run.pl --nj 2 --num-iters 3 100 200 train lang mono deltas
        steps-py train-sat --nj 2 --num-iters 3 100 200 train lang sat sat2
        steps-py align train lang sat sat_ali
        steps-py decode sat/graph dev sat/ours
        steps-py adapt sat/graph dev sat/theirs sat/mllr
        cp -r sat/theirs sat/rescored; steps-py score --compare sat/theirs dev lang sat/rescored
        """,
    )
    assert wer(here / "sat/rescored") == wer(here / "sat/theirs") == pytest.approx(wer(here / "sat/ours"), abs=5)


def test_a_front_end_feeds_a_chain_recipe(here):
    """Speed perturbation, high-resolution features and steps/nnet3/decode.sh, with an untrained network."""
    write(here / "conf", **{"hires.conf": "--use-energy=false\n--num-mel-bins=40\n--num-ceps=40\n--high-freq=-400\n"})
    output = script(
        here,
        """
        steps-py subset-data data/dev 4 few; steps-py denoise few ess
        utils/data/perturb_data_dir_speed_3way.sh ess ess_sp
        utils/copy_data_dir.sh ess_sp hires; utils/data/perturb_data_dir_volume.sh hires
        utils/copy_data_dir.sh hires ours
        steps/make_mfcc.sh --nj 2 --mfcc-config conf/hires.conf hires; steps/compute_cmvn_stats.sh hires
        steps-py make-feats --mfcc-config conf/hires.conf ours
        diff -b ours/utt2num_frames hires/utt2num_frames
        steps-py prepare-lang dict '<UNK>' lang; steps-py format-lm --word-loop lang lang_test
        mkdir net; gmm-init-mono --shared-phones=lang/phones/sets.int lang/topo 40 net/gmm net/tree
        pdfs=$(tree-info net/tree | awk '/num-pdfs/ {print $2}')
        echo "input-node name=input dim=40
        component name=a type=AffineComponent input-dim=40 output-dim=$pdfs
        component-node name=a component=a input=input
        output-node name=output input=a" > net/config
        nnet3-init net/config - | nnet3-am-init net/gmm - net/final.mdl; echo --norm-means=false > net/cmvn_opts
        steps-py make-graph --self-loop-scale 1 lang_test net net/graph
        steps/nnet3/decode.sh --nj 2 --lattice-beam 1 --skip-scoring true net/graph ours net/decode
        steps-py score ours net/graph net/decode
        """,
    )
    assert "%WER" in output and "Scored 12 sentences, 0 not present" in (here / "net/decode/wer_10_0.0").read_text()


def test_nnet3_and_chain_models_give_upstreams_words(upstream):
    make_recipe(upstream)
    script(
        upstream,
        f"""
        quiet="--nj 2 --skip-scoring true --skip-diagnostics true"
        steps/online/nnet2/extract_ivectors_online.sh --nj 2 data exp/nnet3/extractor ivectors
        utils/mkgraph.sh --self-loop-scale 1.0 lang_test exp/chain/tree their_graph
        steps/nnet3/decode.sh $quiet --acwt 1.0 --post-decode-acwt 10.0 --online-ivector-dir ivectors \
          their_graph data {CHAIN}/theirs
        steps-py decode {CHAIN_GRAPH} data {CHAIN}/ours
        steps/nnet3/decode.sh $quiet {PLAIN_GRAPH} data {PLAIN}/theirs
        steps-py decode {PLAIN_GRAPH} data {PLAIN}/ours
        """,
    )
    for model in (CHAIN, PLAIN):
        assert_same_paths(upstream, f"{model}/ours", f"gzip -dc {model}/theirs/lat.*.gz")


@pytest.mark.parametrize("launcher", ["run.pl", "queue.pl --mem 1G", "slurm.pl"])
def test_the_users_own_launcher(request, here, launcher):
    prefix = [] if launcher == "run.pl" else request.getfixturevalue("cluster").prefix
    command(*prefix, *STEPS, "denoise", "--cmd", launcher, "--nj", 3, "data/dev", "JOB's copy", cwd=here)
    assert len(table(here / "JOB's copy/wav.scp")) == 16
    next(here.glob("data/dev/wav/*")).unlink()
    assert "does not exist" in command(
        *prefix, *STEPS, "denoise", "--cmd", launcher, "data/dev", "out", cwd=here, ok=False
    )
