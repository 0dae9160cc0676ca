"""nnet3 and chain models, against Kaldi's nnet3-latgen-faster."""

import shutil

import nnet3_models
import pytest
from helpers import table, write
from nnet3_models import CHAIN, CHAIN_GRAPH, PLAIN, PLAIN_GRAPH, assert_same_paths, best_paths, shell, step

from steps_py.errors import UserError
from steps_py.jobs.record import read_record
from steps_py.kaldi.flag_files import read_flags
from steps_py.kaldi.model_dir import ModelDir
from steps_py.steps.scoring.result import setting_of
from steps_py.steps.system.system import System


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return nnet3_models.make_recipe(tmp_path_factory.mktemp("nnet3"))


def extract_ivectors(root, folder, speakers="data/spk2utt", period=10, more=""):
    write(folder, ivector_period=f"{period}\n", splice="--left-context=1\n--right-context=1\n")
    shell(
        root,
        f"""
        from=exp/nnet3/extractor
        ivector-extract-online2 --ivector-extractor=$from/final.ie --diag-ubm=$from/final.dubm {more} \
          --lda-matrix=$from/final.mat --global-cmvn-stats=$from/global_cmvn.stats --ivector-period={period} \
          --cmvn-config=$from/online_cmvn.conf --splice-config={folder}/splice --online-cmvn-iextractor=true \
          ark:{speakers} scp:data/feats.scp ark:- |
          copy-feats --compress=true ark:- ark,scp:{folder}/ivector_online.ark,{folder}/ivector_online.scp
        """,
    )
    return folder


def kaldis_chain_lattices(root, ivectors, more=""):
    period = (ivectors / "ivector_period").read_text().strip()
    return f"""
        apply-cmvn-online --config=conf/online_cmvn.conf --spk2utt=ark:data/spk2utt {CHAIN}/global_cmvn.stats \
          scp:data/feats.scp ark:- |
        nnet3-latgen-faster --online-ivectors=scp:{ivectors}/ivector_online.scp --online-ivector-period={period} \
          --frame-subsampling-factor=3 --beam=15 --lattice-beam=8 --acoustic-scale=1 --allow-partial=true {more} \
          {CHAIN}/final.mdl {CHAIN_GRAPH}/HCLG.fst ark:- ark:- | lattice-scale --acoustic-scale=10 ark:- ark:-"""


def assert_packs(root, decode, data, system_dir):
    step("pack", decode, system_dir)
    setting = setting_of(decode)
    expected, _ = best_paths(root, f"gzip -dc {decode}/lat.*.gz", setting.lm_weight, setting.penalty)
    with System(system_dir) as system:
        assert system.transcribe(data) == expected
        # A second call finds the programs running, and nothing left of the first call's speakers.
        timed = system.timed_words(data)
    assert {key: " ".join(word.text for word in words) for key, words in timed.items()} == expected
    assert 1.2 < max(words[-1].start + words[-1].duration for words in timed.values() if words) < 1.52


def test_a_chain_model_gives_kaldis_words(root, tmp_path):
    decode = root / CHAIN / "decode"
    step("decode", "--nj", 3, root / CHAIN_GRAPH, root / "data", decode)
    assert_same_paths(root, decode, kaldis_chain_lattices(root, extract_ivectors(root, tmp_path / "ivectors")))
    assert (decode / "frame_subsampling_factor").read_text() == "3\n"
    assert_packs(root, decode, root / "data", tmp_path / "system")


def test_a_plain_model_gives_kaldis_words(root, tmp_path):
    decode = root / PLAIN / "decode"
    step("decode", "--nj", 1, root / PLAIN_GRAPH, root / "data", decode)
    reference = f"""
        apply-cmvn --norm-vars=true --utt2spk=ark:data/utt2spk scp:data/cmvn.scp scp:data/feats.scp ark:- |
        nnet3-latgen-faster --beam=15 --lattice-beam=8 --acoustic-scale=0.1 --allow-partial=true \
          {PLAIN}/final.mdl {PLAIN_GRAPH}/HCLG.fst ark:- ark:-"""
    assert_same_paths(root, decode, reference)
    assert_packs(root, decode, root / "data", tmp_path / "system")


def test_upstreams_options_and_stored_ivectors(root, tmp_path):
    """These i-vectors are of single utterances, so they are not the ones that decode would extract."""
    write(tmp_path, alone="".join(f"{key} {key}\n" for key in table(root / "data/utt2spk")))
    ivectors = extract_ivectors(root, tmp_path / "ivectors", speakers=tmp_path / "alone", period=5)
    options = ["--acwt", 1.0, "--post-decode-acwt", 10.0, "--frames-per-chunk", 140, "--online-ivector-dir", ivectors]
    decode = root / CHAIN / "decode_stored"
    step("decode", "--nj", 1, "--skip-scoring", *options, root / CHAIN_GRAPH, root / "data", decode)
    assert_same_paths(root, decode, kaldis_chain_lattices(root, ivectors, "--frames-per-chunk=140"))


def test_a_published_online_directory(root, tmp_path):
    model = nnet3_models.make_online_copy(root, tmp_path / "online")
    step("decode", "--nj", 1, "--skip-scoring", root / CHAIN_GRAPH, root / "data", model / "decode")
    ivectors = extract_ivectors(root, tmp_path / "ivectors", period=7, more="--max-count=5")
    assert_same_paths(root, model / "decode", kaldis_chain_lattices(root, ivectors))

    write(model / "conf", **{"mfcc.conf": nnet3_models.MFCC_CONF + "--sample-frequency=8000\n"})
    with pytest.raises(UserError, match="--sample-frequency 16000 against 8000"):
        step("decode", root / CHAIN_GRAPH, root / "data", model / "other")


def test_a_chain_model_packs_behind_a_front_end(root, tmp_path):
    step("denoise", "--nj", 1, root / "data", tmp_path / "ess")
    step("make-feats", "--nj", 1, "--config", root / "conf/mfcc_hires.conf", tmp_path / "ess")
    step("decode", "--nj", 1, root / CHAIN_GRAPH, tmp_path / "ess", root / CHAIN / "decode_ess")
    assert_packs(root, root / CHAIN / "decode_ess", root / "data", tmp_path / "system")


def test_the_self_loop_scale_suits_the_model(root, tmp_path):
    assert read_record(root / CHAIN_GRAPH).options["self_loop_scale"] == 1
    assert read_record(root / PLAIN_GRAPH).options["self_loop_scale"] == 0.1
    step("make-graph", "--self-loop-scale", 0.1, root / "lang_test", root / CHAIN, tmp_path / "graph")
    assert read_record(tmp_path / "graph").options["self_loop_scale"] == 0.1


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("exp/mono", ["--frames-per-chunk", 140], "--frames-per-chunk has no effect"),
        (PLAIN, ["--ivector-extractor", "."], "takes no i-vectors"),
        (PLAIN, ["--transform-dir", "."], "--transform-dir has no effect"),
        (PLAIN, ["--fmllr-passes", 1], "--fmllr-passes has no effect"),
        (PLAIN, ["--device", "cuda"], "--device cuda has no effect"),
        (CHAIN, ["--online-ivector-dir", "."], "ivector_online.scp is missing"),
        ("exp/chain/tree", [], "made for subsampled frames"),
    ],
)
def test_what_does_not_suit_the_model_is_refused(root, tmp_path, model, options, message):
    with pytest.raises(UserError, match=message):
        step("decode", *options, "--model-dir", root / model, root / PLAIN_GRAPH, root / "data", tmp_path / "decode")


def test_a_model_that_lacks_something_is_refused(root, tmp_path):
    model = shutil.copytree(root / CHAIN, tmp_path / "exp/chain/tdnn", ignore=shutil.ignore_patterns("decode*"))
    extractor = shutil.copytree(root / "exp/nnet3/extractor", tmp_path / "exp/nnet3/extractor")
    write(extractor, **{"final.ie.id": "another\n"})

    def assert_refused(message, *options):
        with pytest.raises(UserError, match=message):
            step("decode", *options, root / CHAIN_GRAPH, root / "data", model / "decode")

    assert_refused("extractor was not found")
    assert_refused("belongs to another i-vector extractor", "--ivector-extractor", extractor)
    assert_refused("names conf/online_cmvn.conf", "--ivector-extractor", root / "exp/nnet3/extractor")
    (model / "frame_subsampling_factor").unlink()
    assert_refused("no file frame_subsampling_factor")


def test_steps_for_gmms_refuse_a_chain_model(root, tmp_path):
    inputs = [root / "data", root / "lang", root / CHAIN, tmp_path / "out"]
    with pytest.raises(UserError, match="which align cannot run"):
        step("align", *inputs)
    with pytest.raises(UserError, match="train-deltas needs every frame"):
        step("train-deltas", 10, 20, *inputs)
    with pytest.raises(UserError, match="retrain works on GMMs"):
        step("retrain", *inputs)


def test_an_nnet2_model_is_refused_by_name(root, tmp_path):
    write(tmp_path, config="AffineComponent input-dim=12 output-dim=26\nSoftmaxComponent dim=26\n")
    shell(tmp_path, f"nnet-init config - | nnet-am-init {root}/exp/mono/final.mdl - final.mdl")
    with pytest.raises(UserError, match="is an nnet2 model"):
        step("decode", root / PLAIN_GRAPH, root / "data", tmp_path / "decode")


def test_a_model_in_text_form_is_known(root, tmp_path):
    shell(root, f"nnet3-am-copy --binary=false {CHAIN}/final.mdl {tmp_path}/final.mdl")
    model = ModelDir(tmp_path)
    assert model.is_nnet3 and model.is_chain and model.header.input_size("ivector") == 4


def test_flags_are_read_as_users_save_them(tmp_path):
    write(tmp_path, good="\ufeff# note\r\n\r\n--norm_vars\t--cmn-window=-5 # why\r\n", bad="--a=1\nnorm-vars=true\n")
    assert read_flags(tmp_path / "good") == {"norm-vars": "true", "cmn-window": "-5"}
    with pytest.raises(UserError, match="line 2"):
        read_flags(tmp_path / "bad")
