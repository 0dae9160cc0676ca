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
from steps_py.steps.gmm.trainer import Trainer
from steps_py.steps.gmm.transcribed import Transcribed


@dataclass(frozen=True)
class RetrainOptions(AlignOptions):
    parallel: Path | None = option(None, "The same speech as the model knows it, on which Gaussians are then picked.")
    update: Literal["m", "mv", "mvw", "mvwt"] = option("mv", "Means, variances, weights, transitions.")
    min_frames: float = option(10.0, "A Gaussian with fewer frames stays as it is.", low=1)


def retrain(data_dir: Path, lang_dir: Path, source_dir: Path, out: Path, options: RetrainOptions, jobs: Jobs) -> None:
    corpus, source = Transcribed(data_dir, lang_dir), ModelDir(source_dir)
    source.require_gmm("retrain")
    corpus.lang.check_phones_of(source_dir)
    parallel = DataDir(options.parallel) if options.parallel else None
    inputs = corpus.digests() | {"model": source.digest(), "parallel": features_digest(parallel) if parallel else ""}
    output = StepOutput(out, "final.mdl", model_dir.STALE, sources=[data_dir, lang_dir, source_dir])
    twin = parallel and _under_the_same_ids(parallel, corpus.data)

    def check() -> None:
        corpus.check(source)
        source.check_features(parallel or corpus.data)

    with open_step("retrain", output, options, inputs, jobs, check=check) as step:
        if not step:
            return
        shards = corpus.shards(step, jobs.nj)
        new = old = AlignedData(step, corpus.lang, shards, options)
        if twin:
            parts = write_shards(twin, [shard.utterances for shard in shards], step.work / "twin", corpus.word_numbers)
            old = AlignedData(step, corpus.lang, parts, options, "parallel.")
        old.align_with_gmm(source, source.is_speaker_adapted)
        if twin:
            new.store_features(source.processing)
            for part, guide in zip(new.parts, old.parts, strict=True):
                part.graphs, part.alignments, part.aligned = guide.graphs, guide.alignments, guide.aligned
            if source.is_speaker_adapted:
                new.update_fmllr("fmllr", source.first_pass_model, source.model)
        guides = {part.shard.folder: guide.features for part, guide in zip(new.parts, old.parts, strict=True)}
        trainer = Trainer(new, source.path, 0)
        # Kaldi would otherwise delete the Gaussians that this data happens not to reach.
        keep = flags(remove_low_count_gaussians=False, min_gaussian_occupancy=options.min_frames)
        for model, stream in {source.first_pass_model: "unadapted_features", source.model: "features"}.items():
            folders = new.gather(
                f"acc.{model.suffix[1:]}",
                lambda p, stream=stream: call(  # type: ignore[misc]
                    tasks.accumulate_two_streams, source.model, guides[p.shard.folder], getattr(p, stream), p.alignments
                ),
            )
            trainer.model = model
            updated = trainer.estimate(
                f"update.{model.suffix[1:]}", folders, [*keep, f"--update-flags={options.update}"]
            )
            step.keep(updated.folder / tasks.MODEL, model.name)
        new.publish()
        step.copy(source.path, [name for name in model_dir.FILES if name not in ("final.mdl", "final.alimdl")])
        source.chain.write(step.staging, seen_from=out)


def _under_the_same_ids(parallel: DataDir, data: DataDir) -> DataDir:
    """`data` with the features of its parallel utterances, which have its ids or those in its utt2uniq."""
    originals = data["utt2uniq"] if "utt2uniq" in data else {}
    twins = {key: key if key in parallel.utt2spk else originals.get(key, key) for key in data.utterances}
    if missing := [key for key, twin in twins.items() if twin not in parallel.utt2spk]:
        raise UserError(f"--parallel {parallel.path} has no utterance for {some(missing)}, by id or through utt2uniq.")
    frames, parallel_frames = data.frame_counts(), parallel.frame_counts()
    if unequal := [key for key, twin in twins.items() if frames[key] != parallel_frames[twin]]:
        raise UserError(f"{some(unequal)} have other lengths in {parallel.path}, so the streams are not parallel.")
    statistics = {s: parallel["cmvn.scp"][parallel.utt2spk[twins[keys[0]]]] for s, keys in data.speakers.items()}
    features = {key: parallel["feats.scp"][twin] for key, twin in twins.items()}
    return data.with_tables({"feats.scp": features, "cmvn.scp": statistics})
