"""make-exemplars: draw windows of speech and of noise at random, and cut coupled atoms from them."""

from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Literal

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
# Called by name, since it imports torch.
_ASSEMBLE = "steps_py.steps.exemplars.assembly:assemble"


def make_exemplars(speech_dir: Path, noise_dir: Path, out: Path, options: DictionaryOptions, jobs: Jobs) -> None:
    speech = evenly_spaced(read_sources(DataDir(speech_dir)), _MOST_UTTERANCES)
    noise = _noise_sources(noise_dir)
    audio = AudioDigests([*speech, *noise])
    inputs = {"sources": digest([speech, noise]), "audio": audio.of_all()}
    arrays = [f"{name}.npy" for name in ARRAYS]
    output = StepOutput(out, DESCRIPTION, arrays, sources=[speech_dir, noise_dir, *audio.files])
    with open_step("make-exemplars", output, options, inputs, jobs) as step:
        if not step:
            return
        from steps_py.steps.exemplars import sampling

        rate = options.sample_frequency or step.run_one("rate", call(sampling.rate_of, speech[0])).value
        speech_folders, speech_count = _cut(step, "speech", speech_dir, speech, options, rate, jobs)
        noise_folders, noise_count = _cut(step, "noise", noise_dir, noise, options, rate, jobs)
        as_cut = replace(options, speech_exemplars=speech_count, noise_exemplars=noise_count)
        assemble = call_by_name(_ASSEMBLE, parts=speech_folders + noise_folders, options=as_cut, rate=rate)
        step.keep_all(step.run_one("couple", assemble).folder)


def _noise_sources(path: Path) -> list[Source]:
    require(path, "Give a folder of noise recordings, or a data directory.")
    if (path / "utt2spk").exists():
        return evenly_spaced(read_sources(DataDir(path)), _MOST_UTTERANCES)
    files = list_audio(path) if path.is_dir() else [path]
    if not files:
        raise UserError(f"there are no audio files under {path}.")
    return [Source(str(file.relative_to(path)), str(file.absolute())) for file in files]


def _cut(
    step: Step,
    kind: Literal["speech", "noise"],
    origin: Path,
    sources: list[Source],
    options: DictionaryOptions,
    rate: int,
    jobs: Jobs,
) -> tuple[list[Path], int]:
    """The task folders that hold the exemplars of one kind, and how many there are.

    Every window draws a number, and the lowest win; so the choice does not depend on the jobs.
    """
    from steps_py.steps.exemplars import sampling

    is_speech = kind == "speech"
    count = options.speech_exemplars if is_speech else options.noise_exemplars
    parts = [list(part) for part in even_parts(sources, jobs.nj)]
    draws = [call(sampling.draw_windows, part, is_speech, count, options, rate) for part in parts]
    drawn = [done.value for done in step.run(f"draw_{kind}", draws, len(sources))]
    numbers = sorted(window.number for window in chain.from_iterable(drawn))
    if options.at_most and len(numbers) >= _FEWEST_ATOMS:
        count = min(count, len(numbers))
    if len(numbers) < count:
        raise UserError(
            f"{origin} has {kind} for only {len(numbers)} exemplars of {options.frames} frames, not {count}. "
            f"Lower --{kind}-exemplars, or give more: each takes {10 * sampling.SPACING} ms of {kind}."
        )
    highest_winner = numbers[count - 1]
    cuts = []
    for part, windows in zip(parts, drawn, strict=True):
        winners = [window for window in windows if window.number <= highest_winner]
        if winners:
            cuts.append(call(sampling.cut_windows, part, winners, options, rate))
    return [done.folder for done in step.run(f"cut_{kind}", cuts)], count
