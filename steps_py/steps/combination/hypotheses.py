"""combine decodes: by the most probable path of any, by ROVER, or by minimum Bayes risk over all lattices."""

from collections.abc import Sequence
from pathlib import Path

from steps_py.console import warn
from steps_py.errors import UserError, some
from steps_py.files import digest
from steps_py.jobs.digests import content_digest, joint_digest
from steps_py.jobs.launcher import Jobs
from steps_py.jobs.step import open_step
from steps_py.jobs.task import call
from steps_py.kaldi.chain import Chain, Setting, Stage, streams_of
from steps_py.kaldi.combining import COMBINED, combine_lattices, comparable_settings, index_lattices
from steps_py.kaldi.datadir import DataDir
from steps_py.kaldi.lang import Lang
from steps_py.kaldi.model_dir import numbered_files
from steps_py.kaldi.programs import GZIP, gunzipped, run
from steps_py.kaldi.split import even_parts
from steps_py.kaldi.tables import Table, select
from steps_py.steps.combination.options import CombineOptions
from steps_py.steps.decoding.earlier import chain_of_decode
from steps_py.steps.decoding.output import decode_output, publish_lattices
from steps_py.steps.decoding.tasks import LATTICES
from steps_py.steps.provenance import Freshness, check_vocabulary, origins_of
from steps_py.steps.scoring.result import setting_of


def combine_hypotheses(
    lang: Lang, data: DataDir, sources: Sequence[Path], out: Path, options: CombineOptions, jobs: Jobs
) -> None:
    if len(sources) < 2:
        raise UserError(f"--method {options.method} needs at least two decodes.")
    cure = f"--method {options.method} combines decodes."
    archives = [numbered_files(source, "lat.{}.gz", cure) for source in sources]
    freshness = Freshness()
    for source in sources:
        freshness.require_score(source)
        check_vocabulary(source, lang)
    members = [chain_of_decode(source) for source in sources]
    if options.method == "map" and len({_scale_of_scores(member) for member in members}) > 1:
        raise UserError("--method map compares scores, which GMMs of unlike features do not allow. Use mbr or rover.")

    settings = comparable_settings(options.method, [setting_of(source) for source in sources])
    votes = {"alpha": options.alpha, "gap_confidence": options.gap_confidence}
    chain = Chain(decoder=Stage.of(options.method, votes, {"words": lang.path / "words.txt"}, members))
    inputs = {
        "lattices": joint_digest(*(content_digest(own) for own in archives), settings, data.utterances),
        "chain": digest(chain.relative_to(out)),
    }
    output = decode_output(out, [lang.path, *sources])
    with open_step("combine", output, options, inputs, jobs, origins=origins_of(out, lattices=sources)) as step:
        if not step:
            return
        calls = [call(index_system, own, setting) for own, setting in zip(archives, settings, strict=True)]
        tables = [done.value for done in step.run("index", calls)]
        for source, table in zip(sources, tables, strict=True):
            _check_coverage(source, table, data)
        parts = []
        for keys in even_parts(data.utterances, jobs.nj):
            parts.append([select(table, keys) for table in tables])
        results = step.run("combine", [call(combine_part, part, options) for part in parts])
        publish_lattices(step, results, data.utterances)
        chain.write(step.staging, seen_from=out)


def _scale_of_scores(chain: Chain) -> str:
    """A GMM's likelihoods are densities of its own features. A network's are ratios, and so alike for all."""
    if chain.scorer and "model" not in chain.scorer.files:
        return "ratios"
    stages = [*streams_of(chain.features), *chain.feature_stages]
    return digest([(stage.name, stage.options, stage.digests) for stage in stages])


def _check_coverage(source: Path, lattices: Table, data: DataDir) -> None:
    missing = [key for key in data.utterances if key not in lattices]
    if 2 * len(missing) > len(data.utterances):
        raise UserError(f"{source} has no lattices for most of {data.path} ({some(missing)}).")
    if missing:
        warn(f"{source} has no lattices for {some(missing)}, which the others decide.")


def index_system(folder: Path, archives: list[Path], setting: Setting) -> Table:
    return index_lattices(folder, f"ark:{gunzipped(*archives)}", setting)


def combine_part(folder: Path, tables: list[Table], options: CombineOptions) -> list[str]:
    utterances = combine_lattices(folder, tables, options.method, options.alpha, options.gap_confidence)
    run([*GZIP, "-c", folder / COMBINED], stdout=folder / LATTICES)
    return utterances
