"""rescore: take one grammar's costs out of lattices, and put another's in."""

import os
from dataclasses import replace
from pathlib import Path

from steps_py.console import warn
from steps_py.errors import UserError, require, some
from steps_py.files import write_atomically
from steps_py.jobs.launcher import Jobs
from steps_py.jobs.record import content_digest
from steps_py.jobs.step import Output, open_step
from steps_py.jobs.task import call
from steps_py.kaldi.chain import read_chain
from steps_py.kaldi.lang import Lang
from steps_py.kaldi.model_dir import numbered_files
from steps_py.kaldi.programs import GZIP, gunzipped, run
from steps_py.kaldi.search import LATTICES, lattice_keys
from steps_py.steps.gmm.decoding import STALE, keep_lattices


def rescore(old_dir: Path, new_dir: Path, source: Path, out: Path, jobs: Jobs) -> None:
    old, new = Lang(old_dir), Lang(new_dir)
    grammars = [require(lang.path / "G.fst", "Give an output of `steps-py format-lm`.") for lang in (old, new)]
    if old.words != new.words:
        raise UserError(f"{old_dir} and {new_dir} number their words differently. Make both from one lang directory.")
    archives = numbered_files(source, "lat.{}.gz", f"Is {source} a finished decode?")
    inputs = {"lattices": content_digest(archives), "grammars": content_digest(grammars)}
    with open_step(
        "rescore", Output(out, "num_jobs", STALE, sources=[old_dir, new_dir, source]), {}, inputs, jobs
    ) as step:
        if not step:
            return
        acceptors = step.run("grammar", [call(make_acceptor, grammar, old.words["#0"]) for grammar in grammars])
        before, after = (done.folder / "G.fst" for done in acceptors)
        results = step.run("rescore", [call(rescore_archive, archive, before, after) for archive in archives])
        keep_lattices(step, [done.folder / LATTICES for done in results])
        if lost := [key for done in results for key in done.value]:
            warn(f"no path of {some(lost)} is allowed by both grammars, so they will count as deletions.")
        step.copy(source, ["frame_subsampling_factor"])
        chain = read_chain(source).moved(source, step.out)
        files = {role: os.path.relpath(path, step.out) for role, path in zip(("old", "new"), grammars, strict=True)}
        decoder = chain.decoder and replace(chain.decoder, files=chain.decoder.files | files)
        replace(chain, decoder=decoder).write(step.staging)


def make_acceptor(folder: Path, grammar: Path, backoff: int) -> None:
    symbols = write_atomically(folder / "backoff", f"{backoff}\n")
    run(["fstrmsymbols", symbols, grammar], ["fstarcsort"], stdout=folder / "G.fst")


def rescore_archive(folder: Path, archive: Path, old: Path, new: Path) -> list[str]:
    """Returns the utterances that were lost."""
    take_out = ["lattice-lmrescore", "--lm-scale=-1", f"ark:{gunzipped(archive)}", old, "ark:-"]
    run(take_out, ["lattice-lmrescore", "--lm-scale=1", "ark:-", new, "ark:-"], GZIP, stdout=folder / LATTICES)
    return sorted(set(lattice_keys(archive)) - set(lattice_keys(folder / LATTICES)))
