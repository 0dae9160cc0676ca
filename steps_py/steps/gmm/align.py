"""align: forced alignments, in two passes with fMLLR where the model or the user asks for it."""

from dataclasses import dataclass
from pathlib import Path

from steps_py.errors import UserError
from steps_py.jobs.launcher import Jobs
from steps_py.jobs.output import StepOutput
from steps_py.jobs.step import open_step
from steps_py.kaldi import model_dir
from steps_py.kaldi.model_dir import ModelDir
from steps_py.options import option
from steps_py.steps.gmm.aligned_data import AlignedData
from steps_py.steps.gmm.alignment_tasks import AlignOptions
from steps_py.steps.gmm.network_alignment import align_with_network
from steps_py.steps.gmm.transcribed import Transcribed


@dataclass(frozen=True)
class AlignStepOptions(AlignOptions):
    fmllr: bool | None = option(
        None, "Estimate speaker transforms between two passes. The default is yes for SAT models."
    )


def align(data_dir: Path, lang_dir: Path, source_dir: Path, out: Path, options: AlignStepOptions, jobs: Jobs) -> None:
    corpus = Transcribed(data_dir, lang_dir)
    source = ModelDir(source_dir)
    if source.is_nnet3:
        raise UserError(f"{source.model} is an nnet3 model, which align cannot run. Use steps/nnet3/align.sh.")
    corpus.lang.check_phones_of(source_dir)
    if options.fmllr or (source.network and source.network.fmllr):
        source.require_gmm("alignment with fMLLR")
    output = StepOutput(out, "num_jobs", model_dir.STALE, sources=[data_dir, lang_dir, source_dir])
    inputs = corpus.digests() | {"model": source.digest()}
    with open_step("align", output, options, inputs, jobs, check=lambda: corpus.check(source)) as step:
        if not step:
            return
        data = AlignedData(step, corpus.lang, corpus.shards(step, jobs.nj), options)
        if source.network:
            data.store_features(source.processing)
            data.compile_graphs(source.path / "tree", source.model)
            align_with_network(data, "align", source.path, source.model, "auto")
        else:
            data.align_with_gmm(source, source.is_speaker_adapted if options.fmllr is None else options.fmllr)
        data.publish()
        step.copy(source.path, model_dir.FILES)
        source.chain.write(step.staging, seen_from=out)
        step.copy(lang_dir, ["phones.txt"])
