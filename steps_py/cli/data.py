from pathlib import Path

from steps_py.cli.parsing import step_command
from steps_py.console import say
from steps_py.jobs.launcher import Jobs
from steps_py.recognition.features.options import FeatureOptions
from steps_py.steps.data import combine, features, fix, make_data, subset, validate


@step_command("make-data", "AUDIO_DIR [TRANSCRIPTS] OUT")
def make(audio: Path, transcripts: Path | None, out: Path, options: make_data.MakeDataOptions, jobs: Jobs) -> None:
    """Make a data directory from a folder of audio.

    Each line of TRANSCRIPTS is a file's name or relative path, then its words. Without that file, a .txt or .lab
    beside each recording is used.
    """
    make_data.make_data(audio, transcripts, out, options, jobs)


@step_command("validate-data", "DATA")
def validate_data(data: Path, options: validate.ValidateOptions, jobs: Jobs) -> None:
    """Check a data directory and its audio."""
    validate.validate_data(data, options, jobs)


@step_command("fix-data", "DATA")
def fix_data(data: Path, options: fix.FixOptions, jobs: Jobs) -> None:
    """Sort tables and drop incomplete utterances.

    The old tables are kept under DATA/.backup.
    """
    fix.fix_data(data, options, jobs)


@step_command("subset-data", "IN [COUNT] OUT")
def subset_data(source: Path, count: int | None, out: Path, options: subset.SubsetOptions) -> None:
    """Copy some or all utterances of a data directory.

    COUNT utterances are evenly spaced, unless an option says otherwise.
    """
    subset.subset_data(source, count, out, options)


@step_command("combine-data", "OUT IN...")
def combine_data(out: Path, sources: list[Path]) -> None:
    """Join data directories.

    The output comes first, as in upstream's combine_data.sh.
    """
    combine.combine_data(out, sources)


@step_command("make-feats", "DATA [LOG_DIR] [FEAT_DIR]", ["--mfcc-config", "--fbank-config", "--plp-config"])
def make_feats(data: Path, log_dir: Path | None, store: Path | None, options: FeatureOptions, jobs: Jobs) -> None:
    """Add features and CMVN statistics to a data directory.

    Without --config, conf/TYPE.conf is read if it is there, as upstream's scripts do.
    """
    features.make_feats(data, options, jobs, log_dir, store)


def _conf_of_type(words: list[str]) -> Path | None:
    kinds = [word.removeprefix("--type=").lower() for word in words if word.startswith("--type=")]
    path = Path("conf") / f"{(kinds or [FeatureOptions.type])[-1]}.conf"
    if not path.exists():
        return None
    say(f"make-feats: with the options in {path}")
    return path


make_feats.default_config = _conf_of_type
