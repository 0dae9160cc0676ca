"""decode: lattices from a GMM, in several passes with fMLLR if it was trained with SAT."""

from dataclasses import dataclass, replace
from pathlib import Path

from steps_py.jobs.launcher import Jobs
from steps_py.jobs.step import Step, open_step
from steps_py.jobs.task import Call, call
from steps_py.kaldi.chain import Stage
from steps_py.kaldi.search import SearchOptions
from steps_py.options import option
from steps_py.steps.gmm import decode_tasks as tasks
from steps_py.steps.gmm.alignment_tasks import TRANSFORMS
from steps_py.steps.gmm.decoding import Decoding, SpeakerGroup


@dataclass(frozen=True)
class DecodeOptions(SearchOptions):
    first_beam: float = option(9.0, "SAT: beam of the passes that only serve adaptation.", low=0.1)
    first_max_active: int = option(2000, "SAT: most active states in those passes.", low=201)
    fmllr_passes: int = option(2, "SAT: how many such passes. 0 decodes with the speaker-independent model.", low=0)
    fmllr_frames: int = option(12000, "SAT: those passes take about this many frames of a speaker at most.", low=1000)
    silence_weight: float = option(0.3, "SAT: weight of silence in the speaker transforms.", low=0, high=1)


def decode_with_gmm(decoding: Decoding, out: Path, options: DecodeOptions, jobs: Jobs) -> None:
    with open_step("decode", decoding.output(out), options, decoding.digests(), jobs, check=decoding.check) as step:
        if not step:
            return
        decoding.split(step, jobs.nj, jobs.nj)
        model, adaptation = decoding.model.first_pass_model, []
        if decoding.model.is_speaker_adapted and options.fmllr_passes:
            sample = decoding.sample(step, options.fmllr_frames, jobs.nj)
            for number in range(1, options.fmllr_passes + 1):
                _adaptation_pass(step, sample, model, options, number)
                model = decoding.model.model
            for group, sampled in zip(decoding.groups, sample.groups, strict=True):
                group.transforms = sampled.transforms
            stages = decoding.model.chain.moved(decoding.model.path, step.out).adaptation or [Stage("fmllr")]
            adaptation = [replace(stage, options=vars(options)) for stage in stages]
        search = options.only_search()
        decoding.search(
            step,
            "decode",
            lambda part, graph: call(tasks.decode_shard, part, model, graph, search),
        )
        decoding.publish(step, options, adaptation)


def _adaptation_pass(step: Step, decoding: Decoding, model: Path, options: DecodeOptions, number: int) -> None:
    beams = (options.first_beam, options.first_max_active, min(4.0, options.lattice_beam))
    narrow = SearchOptions(*beams, options.acwt, options.max_mem)
    decoding.search(
        step,
        f"pass{number}",
        lambda part, graph: call(tasks.decode_shard, part, model, graph, narrow),
    )
    silence = decoding.lang.value("phones/silence.csl")

    def estimate(group: SpeakerGroup) -> Call[None]:
        inputs = (decoding.features(group, group.shard), group.lattices, model, decoding.model.model)
        return call(tasks.fmllr_from_lattices, *inputs, silence, options.silence_weight, options.acwt)

    for group, done in zip(decoding.groups, step.run(f"fmllr{number}", [*map(estimate, decoding.groups)]), strict=True):
        group.transforms = done.folder / TRANSFORMS
