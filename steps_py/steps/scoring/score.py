"""score: word error rates of a decode, with the weights chosen on development decodes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from steps_py.console import print_table, warn
from steps_py.errors import UserError, some
from steps_py.files import digest, read_text
from steps_py.jobs.launcher import Jobs
from steps_py.jobs.record import content_digest
from steps_py.jobs.step import Output, open_step
from steps_py.jobs.task import call
from steps_py.kaldi.datadir import DataDir
from steps_py.kaldi.lang import Lang
from steps_py.kaldi.model_dir import numbered_files
from steps_py.options import option
from steps_py.steps.scoring import result
from steps_py.steps.scoring.result import Result, Setting, read_result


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
    data, lang = DataDir(data_dir), Lang(lang_dir)
    options = replace(options, by=_breakdown_tables(options.by, data))
    archives = numbered_files(decode_dir, "lat.{}.gz", f"Is {decode_dir} a finished decode?")
    weights = range(options.min_lmwt, options.max_lmwt + 1)
    settings = [
        Setting(weight, float(penalty)) for penalty in dict.fromkeys(options.word_ins_penalty) for weight in weights
    ]
    if not settings:
        raise UserError("there is no weight to try. Check --min-lmwt, --max-lmwt and --word-ins-penalty.")
    _check_ignored_words(options.ignore_words, data, lang)
    others = [dev for dev in options.dev if dev.resolve() != decode_dir.resolve()]
    dev_errors = _pooled_errors(others, settings)
    tables = [data.need("text"), data.utt2spk, *map(data.per_utterance, options.by)]
    inputs = {
        "lattices": content_digest(archives),
        "words": content_digest([lang.path / "words.txt"]),
        "tables": digest([tables, content_digest([data_dir / "utt2uniq"])]),
        "dev": digest(list(dev_errors.values())),
        "compared": content_digest([options.compare / "scoring_kaldi/wer_details/per_utt"] if options.compare else []),
    }
    options = replace(
        options, system=options.system or decode_dir.absolute().parent.name, set=options.set or data_dir.resolve().name
    )
    output = Output(decode_dir, result.FOLDER, ("wer_[0-9]*",), slot="score")
    with open_step("score", output, options, inputs, jobs) as step:
        if step:
            from steps_py.steps.scoring import tasks

            job = tasks.Tally(
                data_dir,
                lang_dir,
                decode_dir,
                list(dev_errors),
                list(dev_errors.values()),
                tuned_on_itself=len(others) < len(options.dev) or not others,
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


def _pooled_errors(dev_dirs: Sequence[Path], settings: list[Setting]) -> dict[Setting, int]:
    """Errors summed over the decodes, for the settings that all were scored with. Upstream's files do as well."""
    errors = dict.fromkeys(settings, 0)
    for dev in dev_dirs:
        files = {setting: dev / setting.wer_file for setting in errors}
        found = {s: re.search(r"%WER \S+ \[ (\d+) /", read_text(path)) for s, path in files.items() if path.exists()}
        errors = {setting: errors[setting] + int(match[1]) for setting, match in found.items() if match}
        if not errors:
            raise UserError(f"--dev {dev} has not been scored with these weights. Run `steps-py score` on it first.")
    return errors


def print_result(outcome: Result, brief: bool = False) -> None:
    rate, setting = outcome.rate, outcome.setting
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
