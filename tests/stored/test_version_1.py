"""What release 0.1.0 stored opens whole. make_version_1.py shows how each directory here was made."""

import shutil
import tarfile
from pathlib import Path

import numpy as np
import pytest
from helpers import audio, rows, table, wer
from kaldi_matrices import features

from steps_py import System
from steps_py.cli.main import cli
from steps_py.errors import UserError
from steps_py.kaldi.programs import gunzipped, query
from steps_py.steps.report.report import report
from steps_py.steps.system.description import read_system
from steps_py.steps.system.pack import pack
from tests.stored.make_version_1 import ARCHIVE, PLACE, PORTABLE_DECODE, TRANSCRIBED

# All systems find the same words in speech this easy, so their stages show that none has lost a part.
STAGES = {
    "compensated": {"compensate", "gmm"},
    "beamformed": {"beamform", "denoise", "gmm"},
    "map": {"fmllr", "gmm", "transforms-of", "adapting-gmm"},
    "vts": {"gmm-in-noise"},
    "mbr": {"mbr", "enhance-exemplar", "gmm", "adapting-gmm", "network", "lattices", "fmllr"},
}
COMMON_STAGES = {"mfcc", "cmvn", "deltas", "splice", "transform", "latgen"}


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    root = tmp_path_factory.mktemp("version_1")
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(root, filter="data")
    return root


@pytest.fixture(autouse=True)
def in_the_experiment(unpacked, tmp_path, monkeypatch):
    """Each test works in a copy of its own."""
    shutil.copytree(unpacked, tmp_path, dirs_exist_ok=True)
    for pattern in ("*.scp", "utt2context", "*.json"):
        for path in tmp_path.rglob(pattern):
            path.write_text(path.read_text().replace(str(PLACE), str(tmp_path)))
    monkeypatch.chdir(tmp_path)


def run(line):
    """In this process, which saves starting Python some twenty times."""
    cli.main([*line.split(), "--nj", "1"], standalone_mode=False)


def stages_of(system):
    return {stage.name for stage in read_system(Path(system)).all_stages()} - COMMON_STAGES


def packed(decode):
    pack([Path(decode)], Path("system"))
    return Path("system")


def assert_transcribes(system, data):
    """The release found the words of the transcripts in every decode."""
    with System(system) as loaded:
        assert loaded.transcribe(data) == table(f"{data}/text")


def assert_same_features(new, old, tolerance):
    found, expected = features(Path(new)), features(Path(old))
    assert found.keys() == expected.keys()
    for key in expected:
        np.testing.assert_allclose(found[key], expected[key], atol=tolerance)


def alignments(directory):
    return query("copy-int-vector", f"ark:{gunzipped(Path(directory, 'ali.1.gz'))}", "ark,t:-").split()


def reported_systems():
    report(Path("exp"))
    return {row["system"] for row in rows(Path("exp/report/results.csv"))}


def files_of(directory):
    paths = [path for path in directory.rglob("*") if path.is_file() and ".steps" not in path.parts]
    return {path.relative_to(directory): path.read_bytes() for path in paths}


@pytest.mark.parametrize("name", TRANSCRIBED)
def test_a_system_gives_the_words_and_times_that_it_gave(name):
    shutil.rmtree("exp")
    expected = {}
    for line in Path(f"transcribed/{name}.ctm").read_text().splitlines():
        key, _, start, duration, word = line.split()
        expected.setdefault(key, []).append((word, pytest.approx(float(start)), pytest.approx(float(duration))))
    with System(f"systems/{name}") as system:
        assert system.timed_words(TRANSCRIBED[name]) == expected
    assert stages_of(f"systems/{name}") == STAGES[name]


@pytest.mark.parametrize("name", STAGES)
def test_a_decode_packs_and_gives_its_words(name):
    system = packed(f"exp/{name}/decode")
    shutil.rmtree("exp")
    assert stages_of(system) == STAGES[name]
    assert_transcribes(system, "data/array" if name == "beamformed" else "data/dev")


@pytest.mark.parametrize("name", ["supervised", "rescored", "full"])
def test_a_decode_that_was_not_described_in_full_is_not_packed(name):
    with pytest.raises(UserError, match=r"did not write down .* in new directories"):
        packed(f"exp/{name}/decode")


def test_it_is_packed_once_it_has_been_made_again():
    run("adapt --model-dir exp/mono --classes 2 exp/mono/graph data/dev exp/aligned exp/new/adapted")
    run("rescore data/loop data/ngram data/dev exp/new/adapted exp/new/rescored")
    assert stages_of(packed("exp/new/rescored")) == {"adapted-gmm", "rescore"}
    assert_transcribes("system", "data/dev")


def test_pasted_features_decode_but_are_not_packed_without_the_front_end_of_a_stream():
    run("train-mono --totgauss 30 --start-iters 2 --num-iters 2 data/pasted data/lang exp/new")
    run("make-graph data/loop exp/new exp/new/graph")
    run("decode exp/new/graph data/pasted exp/new/decode")
    with pytest.raises(UserError, match="did not write down"):
        packed("exp/new/decode")
    run("paste-feats data/dev data/enhanced data/new")  # data/dev has relative paths
    run("decode exp/new/graph data/new exp/new/again")
    assert stages_of(packed("exp/new/again")) == {"paste", "enhance-exemplar", "gmm"}


def test_models_decode_align_and_adapt_on_earlier_decodes():
    run("align data/dev data/lang exp/mono exp/new_alignments")
    assert alignments("exp/new_alignments") == alignments("exp/aligned")
    run("decode --dev exp/sat/decode --compare exp/mono/decode exp/sat/graph data/dev exp/sat/new")
    run("adapt --model-dir exp/sat --method map exp/sat/graph data/dev exp/portable/decode exp/sat/adapted")
    assert wer(Path("exp/sat/new")) == wer(Path("exp/sat/adapted")) == 0
    assert stages_of(packed("exp/sat/adapted")) == STAGES["map"]


def test_the_dictionary_and_the_prior_give_what_they_gave():
    run("enhance-exemplar --rounds 2 --gain-floor 0.7 exp/exemplars data/dev data/new_audio")
    found = audio(Path("data/new_audio"))
    for key, expected in audio(Path("data/enhanced")).items():
        assert np.std(found[key] - expected) < 0.01 * np.std(expected)
    run("compensate --method vps exp/prior data/dev data/new_features")
    assert_same_features("data/new_features", "data/compensated", tolerance=0.1)


def test_decodes_and_posteriors_are_built_on():
    run("make-graph --lattices exp/vts/decode data/lang exp/mono exp/new/graph")
    run("decode --model-dir exp/mono exp/new/graph data/dev exp/new/decode")
    run("rescore data/loop data/ngram data/dev exp/sat/decode exp/new/rescored")
    run("combine --method rover data/dev data/loop exp/new/decode exp/new/rescored exp/mono/decode exp/new/rover")
    assert_transcribes(packed("exp/new/rover"), "data/dev")
    run("combine --method sum data/dev exp/network/graph data/posteriors exp/new/sum")
    assert wer(Path("exp/new/sum")) == 0


@pytest.mark.parametrize("names", [("network", "full"), ("mono", "supervised")])
def test_map_sees_the_scale_of_scores_even_in_decodes_that_cannot_be_packed(names):
    run(f"combine --method map data/dev data/loop exp/{names[0]}/decode exp/{names[1]}/decode exp/new/decode")
    assert wer(Path("exp/new/decode")) == 0


def test_the_report_drops_what_rests_on_a_changed_model():
    everything = {decode.parent.name for decode in Path("exp").glob("*/decode")}
    assert reported_systems() == everything
    with Path("exp/network/nnet.npz").open("ab") as weights:
        weights.write(b"changed")
    assert reported_systems() == everything - {"network", "second", "mbr"}
    with pytest.raises(UserError, match="exp/network/decode went into it, and its model changed"):
        packed("exp/mbr/decode")


def test_a_finished_step_is_kept_and_one_that_runs_again_loses_nothing():
    finished = files_of(Path("exp/portable"))
    run(PORTABLE_DECODE)
    assert files_of(Path("exp/portable")) == finished

    before = files_of(Path("exp/mono/decode"))
    run("decode --beam 11 exp/mono/graph data/dev exp/mono/decode")
    assert files_of(Path("exp/mono/decode/.backup/1")) == before
    assert wer(Path("exp/mono/decode")) == 0
