"""Tasks that run a trained network over one shard: for alignments, or for archives of its outputs."""

from pathlib import Path

from steps_py.jobs.task import report_progress
from steps_py.kaldi.binary import read_matrices, write_matrix
from steps_py.kaldi.chain import Stage
from steps_py.kaldi.network_files import DESCRIPTION
from steps_py.kaldi.programs import Pipeline, flags, gunzipped
from steps_py.kaldi.tables import Table, read_table
from steps_py.recognition.features.from_networks import NetworkOutputs
from steps_py.recognition.kinds import Scorer
from steps_py.recognition.loading import Loader
from steps_py.rounding import divide_up
from steps_py.steps.data.derived import STORE, frame_counts
from steps_py.steps.decoding.tasks import StoredUtterances
from steps_py.steps.gmm.alignment_tasks import WRITE_ALIGNMENTS, AlignOptions


def align_shard(
    folder: Path, features: Path, graphs: Path, model_dir: Path, transitions: Path, device: str, options: AlignOptions
) -> list[str]:
    network = Loader(device).stage(Stage.of("network", files={"description": model_dir / DESCRIPTION}), Scorer)
    # A network is surer of itself than a GMM, so the usual beams would be narrow.
    beams = flags(beam=2 * options.beam, retry_beam=4 * max(options.beam, options.retry_beam), careful=options.careful)
    scales = flags(transition_scale=1.0, acoustic_scale=0.1, self_loop_scale=0.1)
    files = [transitions, f"ark:{gunzipped(graphs)}", "ark:-", WRITE_ALIGNMENTS]
    aligner = Pipeline(["align-compiled-mapped", *beams, *scales, *files], feed=True, cwd=folder, may_find_nothing=True)
    with aligner, features.open("rb") as archive:
        for key, frames in read_matrices(archive):
            write_matrix(aligner.stdin, key, divide_up(len(frames), network.subsampling), network.scores(frames))
            report_progress(key)
    return list(read_table(folder / "ali.scp"))


def forward_shard(folder: Path, entry: Stage, utterances: StoredUtterances, device: str) -> Table:
    """The outputs are written as they come, since they can be many times as large as the features."""
    with Loader(device) as loader, Pipeline(STORE, feed=True, cwd=folder) as archive:
        network = loader.stage(entry, NetworkOutputs)
        for batch in utterances.batches():
            for key, frames in network.input.features(batch).frames.items():
                write_matrix(archive.stdin, key, divide_up(len(frames), network.subsampling), network.outputs(frames))
                report_progress(key)
    return frame_counts(folder)
