"""make-exemplars: draw windows of speech and of noise at random, and cut coupled atoms from them."""

from dataclasses import replace
from pathlib import Path

from steps_py.errors import UserError, require
from steps_py.files import digest
from steps_py.jobs.launcher import Jobs
from steps_py.jobs.output import StepOutput
from steps_py.jobs.step import Step, open_step
from steps_py.jobs.task import call, call_by_name
from steps_py.kaldi.audio_digests import AudioDigests
from steps_py.kaldi.datadir import DataDir
from steps_py.kaldi.exemplar_files import ARRAYS, DESCRIPTION
from steps_py.kaldi.sources import Source, list_audio, read_sources
from steps_py.kaldi.split import even_parts, evenly_spaced
from steps_py.steps.exemplars.options import DictionaryOptions

_MOST_UTTERANCES = 10_000
_FEWEST_ATOMS = 10


def make_exemplars(speech_dir: Path, noise_dir: Path, out: Path, options: DictionaryOptions, jobs: Jobs) -> None:
    speech = evenly_spaced(read_sources(DataDir(speech_dir)), _MOST_UTTERANCES)
    noise = _noise_sources(noise_dir)
    audio = AudioDigests([*speech, *noise])
    inputs = {"sources": digest([speech, noise]), "audio": audio.of_all()}
    output = StepOutput(
        out, DESCRIPTION, [f"{name}.npy" for name in ARRAYS], sources=[speech_dir, noise_dir, *audio.files]
    )
    with open_step("make-exemplars", output, options, inputs, jobs) as step:
        if not step:
            return
        from steps_py.steps.exemplars import sampling

        rate = options.sample_frequency or step.run_one("rate", call(sampling.rate_of, speech[0])).value
        of_speech, speech_count = _cut(
            step, "speech", speech_dir, speech, options.speech_exemplars, options, rate, jobs
        )
        of_noise, noise_count = _cut(step, "noise", noise_dir, noise, options.noise_exemplars, options, rate, jobs)
        parts, options = (
            of_speech + of_noise,
            replace(options, speech_exemplars=speech_count, noise_exemplars=noise_count),
        )
        task = "steps_py.steps.exemplars.assembly:assemble"
        step.keep_all(step.run_one("couple", call_by_name(task, parts=parts, options=options, rate=rate)).folder)


def _noise_sources(path: Path) -> list[Source]:
    if (require(path, "Give a folder of noise recordings, or a data directory.") / "utt2spk").exists():
        return evenly_spaced(read_sources(DataDir(path)), _MOST_UTTERANCES)
    if not (files := list_audio(path) if path.is_dir() else [path]):
        raise UserError(f"there are no audio files under {path}.")
    return [Source(str(file.relative_to(path)), str(file.absolute())) for file in files]


def _cut(
    step: Step,
    kind: str,
    origin: Path,
    sources: list[Source],
    count: int,
    options: DictionaryOptions,
    rate: int,
    jobs: Jobs,
) -> tuple[list[Path], int]:
    """Every window draws a number, and the lowest win; so the choice does not depend on the jobs."""
    from steps_py.steps.exemplars import sampling

    parts = [list(part) for part in even_parts(sources, jobs.nj)]
    calls = [call(sampling.draw_windows, part, kind == "speech", count, options, rate) for part in parts]
    drawn = [done.value for done in step.run(f"draw_{kind}", calls, len(sources))]
    numbers = sorted(window.number for windows in drawn for window in windows)
    if options.at_most and len(numbers) >= _FEWEST_ATOMS:
        count = min(count, len(numbers))
    if len(numbers) < count:
        raise UserError(
            f"{origin} has {kind} for only {len(numbers)} exemplars of {options.frames} frames, not {count}. "
            f"Lower --{kind}-exemplars, or give more: each takes {10 * sampling.SPACING} ms of {kind}."
        )
    won = [[window for window in windows if window.number <= numbers[count - 1]] for windows in drawn]
    cuts = [call(sampling.cut_windows, p, w, options, rate) for p, w in zip(parts, won, strict=True) if w]
    return [done.folder for done in step.run(f"cut_{kind}", cuts)], count
