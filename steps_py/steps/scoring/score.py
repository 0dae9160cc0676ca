"""score: word error rates of a decode, with the weights chosen on development decodes."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from steps_py.console import print_table, warn
from steps_py.errors import UserError, some
from steps_py.files import converted, digest
from steps_py.jobs.digests import content_digest
from steps_py.jobs.launcher import Jobs
from steps_py.jobs.output import StepOutput
from steps_py.jobs.record import read_record
from steps_py.jobs.step import open_step
from steps_py.jobs.task import call
from steps_py.kaldi.chain import Setting
from steps_py.kaldi.datadir import DataDir
from steps_py.kaldi.lang import Lang
from steps_py.kaldi.model_dir import numbered_files
from steps_py.options import option
from steps_py.steps.provenance import SCORE, Freshness, check_vocabulary, origins_of
from steps_py.steps.scoring import result
from steps_py.steps.scoring.dev_sets import pooled_errors, shares_speech
from steps_py.steps.scoring.result import Result, read_result


@dataclass(frozen=True)
class ScoreOptions:
    dev: tuple[Path, ...] = option((), "A scored decode to choose the weights on; several are pooled.")
    by: tuple[str, ...] = option((), "A table to break the errors down by, such as spk2gender; or `noise`.")
    compare: Path | None = option(None, "Another system's scored decode of this data, for a paired test.")
    min_lmwt: int = option(5, "Lowest language model weight.", low=1)
    max_lmwt: int = option(17, "Highest language model weight.", low=1, high=200)
    word_ins_penalty: Sequence[float] = option((0.0, 0.5, 1.0), "Word insertion penalties.")
    ignore_words: str = option("", "Words to take out of references and hypotheses, such as '<NOISE> <UNK>'.")
    cer: bool = option(False, "Also count character errors (CER), as for a script without spaces.")
    system: str | None = option(None, "Name in tables. The default is that of the decode's parent directory.")
    set: str | None = option(None, "Name in tables. The default is that of the data directory.")


def score(data_dir: Path, lang_dir: Path, decode_dir: Path, options: ScoreOptions, jobs: Jobs) -> Result:
    data = DataDir(data_dir)
    lang = Lang(lang_dir)
    options = replace(
        options,
        by=_breakdown_tables(options.by, data),
        system=options.system or decode_dir.absolute().parent.name,
        set=options.set or data_dir.resolve().name,
    )
    archives = numbered_files(decode_dir, "lat.{}.gz", f"Is {decode_dir} a finished decode?")
    others = [dev for dev in options.dev if dev.resolve() != decode_dir.resolve()]
    freshness = Freshness()
    for decode in filter(None, [decode_dir, *others, options.compare]):
        freshness.require_lattices(decode)
    check_vocabulary(decode_dir, lang)
    _check_ignored_words(options.ignore_words, data, lang)

    dev_errors = pooled_errors(others, _settings(options))
    counts_own_errors = len(others) < len(options.dev) or not others
    tuned_on_itself = counts_own_errors or any(shares_speech(dev, data) for dev in others)
    tables = [data.need("text"), data.utt2spk, *(data.per_utterance(name) for name in options.by)]
    inputs = {
        "lattices": content_digest(archives),
        "words": content_digest([lang.path / "words.txt"]),
        "tables": digest([tables, content_digest([data_dir / "utt2uniq"])]),
        "dev": digest(list(dev_errors.values())),
        "compared": content_digest([options.compare / "scoring_kaldi/wer_details/per_utt"] if options.compare else []),
        "tuned_on_itself": str(tuned_on_itself),
    }
    origins = origins_of(decode_dir, lattices=[decode_dir], transcripts=[data_dir], errors=others)
    output = StepOutput(decode_dir, result.FOLDER, ("wer_[0-9]*", f"{result.FOLDER}/best_wer"), slot=SCORE)
    with open_step("score", output, options, inputs, jobs, origins=origins) as step:
        if step:
            from steps_py.steps.scoring import tasks

            job = tasks.Tally(
                data_dir,
                lang_dir,
                decode_dir,
                list(dev_errors),
                list(dev_errors.values()),
                counts_own_errors=counts_own_errors,
                tuned_on_itself=tuned_on_itself,
                ignored_words=options.ignore_words.split(),
                tables=list(options.by),
                compared=options.compare,
                system=str(options.system),
                set=str(options.set),
                with_characters=options.cer,
            )
            paths = step.run("paths", [call(tasks.find_paths, archive, job.settings) for archive in archives])
            step.keep_all(step.run_one("tally", call(tasks.tally, [done.folder for done in paths], job)).folder)
    return read_result(decode_dir / result.FILE)


def earlier_options(decode_dir: Path) -> ScoreOptions | None:
    """Those of the decode's last scoring, with their paths as they are seen from here."""
    record = read_record(decode_dir, SCORE)
    if not record:
        return None
    options = converted(record.options, ScoreOptions)
    if record.working_directory is None:
        return options

    def from_here(path: Path) -> Path:
        if path.is_absolute():
            return path
        return Path(os.path.relpath((decode_dir / str(record.working_directory)).resolve() / path))

    return replace(
        options,
        dev=tuple(from_here(dev) for dev in options.dev),
        by=tuple(str(from_here(Path(name))) if from_here(Path(name)).is_file() else name for name in options.by),
        compare=options.compare and from_here(options.compare),
    )


def _settings(options: ScoreOptions) -> list[Setting]:
    settings = []
    for penalty in dict.fromkeys(options.word_ins_penalty):
        settings += [Setting(weight, float(penalty)) for weight in range(options.min_lmwt, options.max_lmwt + 1)]
    if not settings:
        raise UserError("there is no weight to try. Check --min-lmwt, --max-lmwt and --word-ins-penalty.")
    return settings


def _breakdown_tables(names: Sequence[str], data: DataDir) -> tuple[str, ...]:
    """`noise` stands for the tables that add-noise writes, so that one command serves clean and noisy sets."""
    tables = []
    for name in names:
        if name != "noise":
            tables.append(name)
        else:
            tables += [table for table in ("utt2snr", "utt2noise") if table in data]
    return tuple(tables)


def _check_ignored_words(ignored: str, data: DataDir, lang: Lang) -> None:
    """Tags such as <NOISE> may be named for any corpus. Of other words, at least one must be there."""
    words = ignored.casefold().split()
    if all(re.fullmatch(r"<[^<>]+>|\[[^][]+\]", word) for word in words):
        return
    known = " ".join([*lang.words, *data["text"].values()]).casefold().split()
    if set(words).isdisjoint(known):
        raise UserError(
            f"--ignore-words {ignored!r}: no such word is in {data.path / 'text'} or {lang.path / 'words.txt'}. "
            "Check the spelling, and put spaces between the words."
        )


def print_result(outcome: Result, brief: bool = False) -> None:
    rate = outcome.rate
    setting = outcome.setting
    chosen = "chosen on this set" if outcome.tuned_on_itself else "chosen on dev"
    print(
        f"%WER {rate.percent:.2f} [ {rate.errors} / {rate.words} ] {outcome.system} {outcome.set}, 95% interval "
        f"{rate.low:.1f} to {rate.high:.1f}; weight {setting.lm_weight} and penalty {setting.penalty} {chosen}",
        flush=True,
    )
    if characters := outcome.character_rate:
        print(
            f"%CER {characters.percent:.2f} [ {characters.errors} / {characters.words} ] {outcome.system} "
            f"{outcome.set}, 95% interval {characters.low:.1f} to {characters.high:.1f}"
        )
    if outcome.without_hypothesis:
        warn(f"no hypothesis for {some(outcome.without_hypothesis)}, whose words count as deletions")
    for name, rates in {} if brief else outcome.breakdowns.items():
        rows = [(value, str(one), str(one.errors), str(one.words)) for value, one in rates.items()]
        print_table((name, "WER % [95%]", "errors", "words"), rows)
    if comparison := outcome.comparison:
        verdict = "significant" if comparison.p_value < 0.05 else "not significant"
        print(
            f"WER less that of {comparison.other}: {comparison.difference} points, "
            f"p = {comparison.p_value:.4f}, {verdict} at 5%"
        )
