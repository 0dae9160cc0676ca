"""retrain: one pass of re-estimation on matched data, aligned on that data or on a parallel stream."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from steps_py.errors import UserError, some
from steps_py.jobs.launcher import Jobs
from steps_py.jobs.output import StepOutput
from steps_py.jobs.step import open_step
from steps_py.jobs.task import call
from steps_py.kaldi import model_dir
from steps_py.kaldi.datadir import DataDir
from steps_py.kaldi.model_dir import ModelDir
from steps_py.kaldi.programs import flags
from steps_py.kaldi.shards import write_shards
from steps_py.kaldi.stored_features import features_digest
from steps_py.options import option
from steps_py.steps.gmm import estimation_tasks as tasks
from steps_py.steps.gmm.aligned_data import AlignedData
from steps_py.steps.gmm.alignment_tasks import AlignOptions
from steps_py.steps.gmm.trainer import estimate_model
from steps_py.steps.gmm.transcribed import Transcribed


@dataclass(frozen=True)
class RetrainOptions(AlignOptions):
    parallel: Path | None = option(None, "The same speech as the model knows it, on which Gaussians are then picked.")
    update: Literal["m", "mv", "mvw", "mvwt"] = option("mv", "Means, variances, weights, transitions.")
    min_frames: float = option(10.0, "A Gaussian with fewer frames stays as it is.", low=1)


def retrain(data_dir: Path, lang_dir: Path, source_dir: Path, out: Path, options: RetrainOptions, jobs: Jobs) -> None:
    corpus = Transcribed(data_dir, lang_dir)
    source = ModelDir(source_dir)
    source.require_gmm("retrain")
    corpus.lang.check_phones_of(source_dir)
    parallel = DataDir(options.parallel) if options.parallel else None
    inputs = corpus.digests() | {"model": source.digest(), "parallel": features_digest(parallel) if parallel else ""}
    output = StepOutput(out, "final.mdl", model_dir.STALE, sources=[data_dir, lang_dir, source_dir])
    renamed_parallel = _under_the_same_ids(parallel, corpus.data) if parallel else None

    def check() -> None:
        corpus.check(source)
        source.check_features(parallel or corpus.data)

    with open_step("retrain", output, options, inputs, jobs, check=check) as step:
        if not step:
            return
        shards = corpus.shards(step, jobs.nj)
        data = AlignedData(step, corpus.lang, shards, options)
        if renamed_parallel:
            utterances = [shard.utterances for shard in shards]
            parallel_shards = write_shards(renamed_parallel, utterances, step.work / "parallel", corpus.word_numbers)
            reference = AlignedData(step, corpus.lang, parallel_shards, options, "parallel.")
            _align_through_parallel_data(data, reference, source)
        else:
            reference = data
            data.align_with_gmm(source, source.is_speaker_adapted)
        if source.first_pass_model != source.model:
            _update_model(source.first_pass_model, data, reference, source, options)
        _update_model(source.model, data, reference, source, options)
        data.publish()
        step.copy(source.path, [name for name in model_dir.FILES if name not in ("final.mdl", "final.alimdl")])
        source.chain.write(step.staging, seen_from=out)


def _align_through_parallel_data(data: AlignedData, parallel: AlignedData, source: ModelDir) -> None:
    """The streams have the same frames, so the alignments of the one that the model fits hold for both."""
    parallel.align_with_gmm(source, source.is_speaker_adapted)
    data.store_features(source.processing)
    for part, parallel_part in zip(data.parts, parallel.parts, strict=True):
        part.graphs = parallel_part.graphs
        part.alignments = parallel_part.alignments
        part.aligned = parallel_part.aligned
    if source.is_speaker_adapted:
        data.update_fmllr("fmllr", source.first_pass_model, source.model)


def _update_model(
    model: Path, data: AlignedData, reference: AlignedData, source: ModelDir, options: RetrainOptions
) -> None:
    """Fit one of the source's models to `data`. The Gaussians of each frame are picked on `reference`."""
    is_first_pass = model != source.model
    calls = []
    for part, reference_part in zip(data.aligned_parts, reference.aligned_parts, strict=True):
        features = part.unadapted_features if is_first_pass else part.features
        calls.append(
            call(tasks.accumulate_two_streams, source.model, reference_part.features, features, part.alignments)
        )
    statistics = data.gather_statistics(f"acc{model.suffix}", calls)
    # Kaldi would otherwise delete the Gaussians that this data happens not to reach.
    settings = flags(
        remove_low_count_gaussians=False, min_gaussian_occupancy=options.min_frames, update_flags=options.update
    )
    updated = estimate_model(data.step, f"update{model.suffix}", model, statistics, settings)
    data.step.keep(updated.folder / tasks.MODEL, model.name)


def _under_the_same_ids(parallel: DataDir, data: DataDir) -> DataDir:
    """`data` with the features of its parallel utterances, which have its ids or those in its utt2uniq."""
    originals = data["utt2uniq"] if "utt2uniq" in data else {}
    parallel_ids = {}
    for key in data.utterances:
        parallel_ids[key] = key if key in parallel.utt2spk else originals.get(key, key)
    if missing := [key for key in data.utterances if parallel_ids[key] not in parallel.utt2spk]:
        raise UserError(f"--parallel {parallel.path} has no utterance for {some(missing)}, by id or through utt2uniq.")
    frames = data.frame_counts()
    parallel_frames = parallel.frame_counts()
    if unequal := [key for key in data.utterances if frames[key] != parallel_frames[parallel_ids[key]]]:
        raise UserError(f"{some(unequal)} have other lengths in {parallel.path}, so the streams are not parallel.")
    statistics = {}
    for speaker, keys in data.speakers.items():
        parallel_speaker = parallel.utt2spk[parallel_ids[keys[0]]]
        statistics[speaker] = parallel["cmvn.scp"][parallel_speaker]
    features = {key: parallel["feats.scp"][parallel_ids[key]] for key in data.utterances}
    return data.with_tables({"feats.scp": features, "cmvn.scp": statistics})
