"""make-feats: features and per-speaker CMVN statistics, added to a data directory."""

from pathlib import Path

from steps_py.console import warn
from steps_py.errors import some
from steps_py.files import digest, write_atomically
from steps_py.jobs.digests import content_digest
from steps_py.jobs.launcher import Jobs
from steps_py.jobs.logs import LogFolder
from steps_py.jobs.output import StepOutput
from steps_py.jobs.step import Step, open_step
from steps_py.jobs.task import call
from steps_py.kaldi.audio_digests import AudioDigests
from steps_py.kaldi.chain import Chain
from steps_py.kaldi.datadir import FEATURE_FILES, SPLIT_PATTERN, DataDir
from steps_py.kaldi.sources import Source, read_sources
from steps_py.kaldi.split import even_parts
from steps_py.kaldi.tables import merge_tables, write_table
from steps_py.recognition.features.options import FeatureOptions
from steps_py.steps.data.feature_store import publish_features
from steps_py.steps.data.warps import read_warps

TABLES = ("feats.scp", "cmvn.scp", "utt2num_frames", "frame_shift")


def make_feats(
    path: Path, options: FeatureOptions, jobs: Jobs, log_dir: Path | None = None, feature_dir: Path | None = None
) -> None:
    data = DataDir(path)
    sources = read_sources(data)
    name = path.resolve().name
    audio = AudioDigests(sources)
    inputs = {"tables": digest([sources, sorted(data.utt2spk.items())]), "audio": audio.of_all()}
    options.stage()  # refuse wrong options while the old features are still there
    warps = read_warps(data, options)
    if warps:
        inputs["warps"] = digest(warps)

    in_place = StepOutput(path, "feats.scp", (*FEATURE_FILES, SPLIT_PATTERN), slot="features", sources=audio.files)
    output = in_place
    if feature_dir:
        # Directories of one name, such as data/ess/test and data/vps/test, may share a feature directory.
        output = StepOutput(feature_dir / f"{name}-{digest(path.resolve())[:6]}", "feats.scp")
    # The scp files hold absolute paths, so a directory that was moved needs new ones.
    inputs["place"] = digest(output.directory.resolve())
    with open_step("make-feats", output, options, inputs, jobs) as step:
        if step:
            if log_dir:
                step.logs = LogFolder((log_dir / name).absolute())
            _extract(step, data, sources, options, warps, jobs)
    if feature_dir:
        made = {"tables": content_digest(output.directory / table for table in TABLES)}
        with open_step("make-feats", in_place, {}, made) as step:
            if step:
                step.copy(output.directory, TABLES)


def _extract(
    step: Step, data: DataDir, sources: list[Source], options: FeatureOptions, warps: dict[str, float], jobs: Jobs
) -> None:
    from steps_py.steps.data.extract import extract_features

    calls = []
    for share in even_parts(sources, jobs.nj):
        own_warps = {source.utterance: warps[source.utterance] for source in share} if warps else {}
        calls.append(call(extract_features, list(share), options, own_warps))
    parts = step.run("feats", calls, len(sources))
    utterances_by_note: dict[str, list[str]] = {}
    for part in parts:
        for note, keys in part.value.notes.items():
            utterances_by_note.setdefault(note, []).extend(keys)
    for note, keys in sorted(utterances_by_note.items()):
        warn(f"{note}: {some(keys, 3)}")

    publish_features(step, [part.folder for part in parts], data, Chain(features=[options.entry()]))
    write_table(step.staging / "utt2num_frames", merge_tables(part.value.frames for part in parts))
    write_atomically(step.staging / "frame_shift", f"{options.frame_shift / 1000:g}\n")
