"""rescore: take one grammar's costs out of lattices, and put another's in."""

import os
from dataclasses import replace
from pathlib import Path

from steps_py.console import warn
from steps_py.errors import UserError, require, some
from steps_py.files import digest
from steps_py.jobs.launcher import Jobs
from steps_py.jobs.record import content_digest
from steps_py.jobs.step import Output, open_step
from steps_py.jobs.task import call
from steps_py.kaldi.chain import read_chain
from steps_py.kaldi.lang import Lang
from steps_py.kaldi.model_dir import numbered_files
from steps_py.kaldi.programs import GZIP, run
from steps_py.kaldi.rescoring import CONST_ARPA, rescoring_commands
from steps_py.kaldi.search import LATTICES, lattice_keys
from steps_py.steps.gmm.decoding import STALE, keep_lattices


def rescore(old_dir: Path, new_dir: Path, source: Path, out: Path, jobs: Jobs) -> None:
    old_lang, new_lang = Lang(old_dir), Lang(new_dir)
    if old_lang.words != new_lang.words:
        raise UserError(f"{old_dir} and {new_dir} number their words differently. Make both from one lang directory.")
    archives = numbered_files(source, "lat.{}.gz", f"Is {source} a finished decode?")
    source_chain = read_chain(source)
    already_rescored = source_chain.decoder is not None and "new" in source_chain.decoder.files
    old = _exact_grammar(old_lang) if already_rescored else _grammar_fst(old_lang)
    new = _exact_grammar(new_lang)
    # The method counts as an input, since lattices that were rescored by another one hold other costs.
    inputs = {"lattices": content_digest(archives), "grammars": digest([content_digest([old, new]), "exact"])}
    output = Output(out, "num_jobs", STALE, sources=[old_dir, new_dir, source])
    with open_step("rescore", output, {}, inputs, jobs) as step:
        if not step:
            return
        backoff_label = old_lang.words["#0"]
        calls = [call(rescore_archive, archive, old, new, backoff_label, already_rescored) for archive in archives]
        results = step.run("rescore", calls)
        keep_lattices(step, [done.folder / LATTICES for done in results])
        if lost := [key for done in results for key in done.value]:
            warn(f"no path of {some(lost)} is allowed by both grammars, so they will count as deletions.")
        step.copy(source, ["frame_subsampling_factor"])
        chain = source_chain.moved(source, step.out)
        if chain.decoder:
            # After several rescorings, the result is that of going from the search's grammar straight to the last.
            searched_with = source / chain.decoder.files["old"] if already_rescored else old
            grammars = {"old": os.path.relpath(searched_with, step.out), "new": os.path.relpath(new, step.out)}
            chain = replace(chain, decoder=replace(chain.decoder, files=chain.decoder.files | grammars))
        chain.write(step.staging)


def _grammar_fst(lang: Lang) -> Path:
    return require(lang.path / "G.fst", "Give an output of `steps-py format-lm`.")


def _exact_grammar(lang: Lang) -> Path:
    """Upstream leaves a smaller model's G.fst beside G.carpa, so that comes first."""
    if (lang.path / CONST_ARPA).exists():
        return lang.path / CONST_ARPA
    return _grammar_fst(lang)


def rescore_archive(
    folder: Path, archive: Path, old: Path, new: Path, backoff_label: int, already_rescored: bool
) -> list[str]:
    """Returns the utterances that were lost."""
    commands = rescoring_commands(old, new, backoff_label, already_rescored)
    run(["gzip", "-dc", archive], *commands, GZIP, stdout=folder / LATTICES)
    return sorted(set(lattice_keys(archive)) - set(lattice_keys(folder / LATTICES)))
