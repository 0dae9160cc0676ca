"""rescore: take one grammar's costs out of lattices, and put another's in."""

from dataclasses import replace
from pathlib import Path

from steps_py.console import warn
from steps_py.errors import UserError, require, some
from steps_py.files import digest
from steps_py.jobs.digests import content_digest
from steps_py.jobs.launcher import Jobs
from steps_py.jobs.step import open_step
from steps_py.jobs.task import call
from steps_py.kaldi.chain import Stage
from steps_py.kaldi.lang import Lang
from steps_py.kaldi.model_dir import numbered_files
from steps_py.kaldi.programs import GZIP, run
from steps_py.kaldi.rescoring import CONST_ARPA
from steps_py.steps.decoding.earlier import chain_of_decode
from steps_py.steps.decoding.entries import rescoring_entry
from steps_py.steps.decoding.output import decode_output, keep_lattices
from steps_py.steps.decoding.tasks import LATTICES
from steps_py.steps.provenance import Freshness, check_vocabulary, origins_of


def rescore(old_dir: Path, new_dir: Path, source: Path, out: Path, jobs: Jobs) -> None:
    old_lang = Lang(old_dir)
    new_lang = Lang(new_dir)
    if old_lang.words != new_lang.words:
        raise UserError(f"{old_dir} and {new_dir} number their words differently. Make both from one lang directory.")
    archives = numbered_files(source, "lat.{}.gz", f"Is {source} a finished decode?")
    Freshness().require_lattices(source)
    check_vocabulary(source, old_lang)

    before = chain_of_decode(source)
    already_rescored = bool(before.passes)
    old = _exact_grammar(old_lang) if already_rescored else _grammar_fst(old_lang)
    new = _exact_grammar(new_lang)
    entry = rescoring_entry(old, new, old_lang, already_rescored)
    chain = replace(before, passes=[*before.passes, entry], setting=None)
    # The method counts as an input, since lattices that were rescored by another one hold other costs.
    inputs = {"lattices": content_digest(archives), "grammars": digest([content_digest([old, new]), "exact"])}
    inputs["chain"] = digest(chain.relative_to(out))
    output = decode_output(out, [old_dir, new_dir, source])
    with open_step("rescore", output, {}, inputs, jobs, origins=origins_of(out, lattices=[source])) as step:
        if not step:
            return
        results = step.run("rescore", [call(rescore_archive, archive, entry) for archive in archives])
        keep_lattices(step, [done.folder / LATTICES for done in results])
        if lost := [key for done in results for key in done.value]:
            warn(f"no path of {some(lost)} is allowed by both grammars, so they will count as deletions.")
        step.copy(source, ["frame_subsampling_factor"])
        chain.write(step.staging, seen_from=out)


def _grammar_fst(lang: Lang) -> Path:
    return require(lang.path / "G.fst", "Give an output of `steps-py format-lm`.")


def _exact_grammar(lang: Lang) -> Path:
    """Upstream leaves a smaller model's G.fst beside G.carpa, so that comes first."""
    if (lang.path / CONST_ARPA).exists():
        return lang.path / CONST_ARPA
    return _grammar_fst(lang)


def rescore_archive(folder: Path, archive: Path, entry: Stage) -> list[str]:
    """Returns the utterances that were lost."""
    from steps_py.kaldi.lattices import lattice_keys
    from steps_py.recognition.loading import Loader
    from steps_py.recognition.passes import Rescoring

    run(["gzip", "-dc", archive], *Loader().stage(entry, Rescoring).commands, GZIP, stdout=folder / LATTICES)
    return sorted(set(lattice_keys(archive)) - set(lattice_keys(folder / LATTICES)))
