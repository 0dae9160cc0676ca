"""combine decodes: by the most probable path of any, by ROVER, or by minimum Bayes risk over all lattices."""

import os
from collections.abc import Sequence
from pathlib import Path

from steps_py.algorithms.rover import Word, rover
from steps_py.console import warn
from steps_py.errors import UserError, some
from steps_py.files import digest, format_lines, read_fields
from steps_py.jobs.launcher import Jobs
from steps_py.jobs.record import content_digest
from steps_py.jobs.step import Output, open_step
from steps_py.jobs.task import call
from steps_py.kaldi.chain import Chain, Stage, read_chain
from steps_py.kaldi.datadir import DataDir
from steps_py.kaldi.lang import Lang
from steps_py.kaldi.model_dir import numbered_files
from steps_py.kaldi.programs import GZIP, gunzipped, reading, run
from steps_py.kaldi.search import LATTICES
from steps_py.kaldi.split import even_parts
from steps_py.kaldi.tables import Table, read_scp, read_table, select, write_table
from steps_py.steps.combination.options import CombineOptions
from steps_py.steps.gmm.decoding import STALE, check_vocabulary, publish_lattices
from steps_py.steps.scoring.result import Setting, setting_of


def combine_hypotheses(
    lang: Lang,
    data: DataDir,
    sources: Sequence[Path],
    out: Path,
    options: CombineOptions,
    jobs: Jobs,
    settings: Sequence[Setting] = (),
) -> None:
    if len(sources) < 2:
        raise UserError(f"--method {options.method} needs at least two decodes.")
    archives = [
        numbered_files(source, "lat.{}.gz", f"--method {options.method} combines decodes.") for source in sources
    ]
    settings = settings or [*map(setting_of, sources)]
    if options.method == "map":  # scores can only be compared at one weight
        settings = [settings[0]] * len(sources)
    inputs = {"lattices": digest([*map(content_digest, archives), settings, data.utterances])}
    output = Output(out, "num_jobs", STALE, sources=[lang.path, *sources])
    with open_step(
        "combine", output, options, inputs, jobs, check=lambda: _check(lang, sources, options.method)
    ) as step:
        if not step:
            return
        indexed = step.run("index", [call(index_lattices, *pair) for pair in zip(archives, settings, strict=True)])
        tables = [read_scp(done.folder / "lat.scp", done.folder) for done in indexed]
        for source, table in zip(sources, tables, strict=True):
            if 2 * len(missing := [key for key in data.utterances if key not in table]) > len(data.utterances):
                raise UserError(f"{source} has no lattices for most of {data.path} ({some(missing)}).")
            if missing:
                warn(f"{source} has no lattices for {some(missing)}, which the others decide.")
        parts = [[select(table, keys) for table in tables] for keys in even_parts(data.utterances, jobs.nj)]
        publish_lattices(
            step, step.run("combine", [call(combine_part, part, options) for part in parts]), data.utterances
        )
        members = {
            f"decode{number}": os.path.relpath(source.absolute(), step.out) for number, source in enumerate(sources, 1)
        }
        words = {"words": os.path.relpath(lang.path / "words.txt", step.out)}
        Chain(decoder=Stage(options.method, Stage.of("", options).options, members | words)).write(step.staging)


def _check(lang: Lang, sources: Sequence[Path], method: str) -> None:
    scales = set()
    for source in sources:
        check_vocabulary(source, lang)
        chain = read_chain(source)
        is_gmm = not chain.scorer or chain.scorer.name == "gmm"
        scales.add(digest([chain.features, chain.feature_stages]) if is_gmm else "scaled likelihoods")
    if method == "map" and len(scales) > 1:
        raise UserError("--method map compares scores, which GMMs of unlike features do not allow. Use mbr or rover.")


def index_lattices(folder: Path, archives: list[Path], setting: Setting) -> None:
    """Without their alignments, lattices of any models and frame rates can be joined."""
    run(
        ["lattice-rmali", f"ark:{gunzipped(*archives)}", "ark:-"],
        ["lattice-scale", f"--inv-acoustic-scale={setting.lm_weight}", "ark:-", "ark:-"],
        ["lattice-add-penalty", f"--word-ins-penalty={setting.penalty}", "ark:-", "ark,scp:lat.ark,lat.scp"],
        cwd=folder,
    )


def combine_part(folder: Path, tables: list[Table], options: CombineOptions) -> list[str]:
    """A system that lacks an utterance borrows another's lattice, since Kaldi's programs go by the first's keys."""
    anyones = {key: entry for table in tables for key, entry in table.items()}
    sources = [f"scp:{write_table(folder / f'{n}.scp', anyones | table)}" for n, table in enumerate(tables)]
    if not anyones:
        run(GZIP, stdout=folder / LATTICES, feed="")
    elif options.method == "map":
        paths = [_best_paths(folder, source) for source in sources]
        _write_paths(folder, {key: min(own[key] for own in paths if key in own)[1] for key in anyones})
    elif options.method == "mbr":
        joined = f"ark:{reading(['lattice-combine', *sources, 'ark:-'])}"
        _write_paths(folder, {key: [word for word, _ in words] for key, words in _surest_words(folder, joined).items()})
    else:
        systems = [_surest_words(folder, source) for source in sources]
        votes = {
            key: [system[key] for system, table in zip(systems, tables, strict=True) if key in table] for key in anyones
        }
        _write_paths(folder, {key: rover(cast, options.alpha, options.gap_confidence) for key, cast in votes.items()})
    return sorted(anyones)


def _best_paths(folder: Path, lattices: str) -> dict[str, tuple[float, list[int]]]:
    """The cost and the words of each."""
    names = ("words", "graph", "acoustic")
    outputs = (f"ark,t:{folder / name}" for name in names)
    run(["lattice-1best", lattices, "ark:-"], ["nbest-to-linear", "ark:-", "ark:/dev/null", *outputs])
    words, graph, acoustic = (read_table(folder / name) for name in names)
    return {key: (float(graph[key]) + float(acoustic[key]), [*map(int, words[key].split())]) for key in words}


def _surest_words(folder: Path, lattices: str) -> dict[str, list[Word]]:
    """The words of least expected error, with their posteriors."""
    run(["lattice-mbr-decode", lattices, f"ark,t:{folder}/words", "ark:/dev/null", f"ark,t:{folder}/slots"])
    found = {}
    for key, slots in read_table(folder / "slots").items():
        best = (slot.split()[:2] for slot in slots.split("[")[1:])
        found[key] = [(int(word), float(posterior)) for word, posterior in best if word != "0"]
    return {key: found.get(key, []) for key, *_ in read_fields(folder / "words")}


def _write_paths(folder: Path, paths: dict[str, list[int]]) -> None:
    """Lattices of one path each, so that scoring needs no other way in."""
    entries = (
        f"{key}\n"
        + format_lines([*((n, n + 1, word, "0,0,") for n, word in enumerate(words)), (len(words), "0,0,")])
        + "\n"
        for key, words in sorted(paths.items())
    )
    run(["lattice-copy", "ark:-", "ark:-"], GZIP, feed="".join(entries), stdout=folder / LATTICES)
