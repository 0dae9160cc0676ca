"""Running a front end over one utterance of any length, in blocks."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np

from steps_py.algorithms.arrays import Diagnostics, Excerpt, Floats, decibels, seeded
from steps_py.files import write_atomically
from steps_py.kaldi.audio import to_pcm, wav_bytes, wav_header
from steps_py.kaldi.sources import wav_name
from steps_py.kaldi.utterance_audio import UtteranceAudio
from steps_py.recognition.front_ends.front_end import FrontEnd
from steps_py.rounding import divide_up

CROSS_FADE_SECONDS = 0.05
LARGEST_SAMPLE = 32767 / 32768


@dataclass(frozen=True)
class Rendered:
    key: str
    seconds: float
    lead_in_seconds: float
    context_before: int | None  # samples, if a context file was written
    is_channel_unclear: bool
    rows: list[Diagnostics]  # one for each block


def render_utterance(
    folder: Path, key: str, audio: UtteranceAudio, front_end: FrontEnd, channel: int | None
) -> Rendered:
    """Write the result into wav/ in the folder, and the processed audio around it into context/."""
    (folder / "wav").mkdir(exist_ok=True)
    rows: list[Diagnostics] = []
    peak = 0.0
    # The peak decides the gain, so long output waits on disk until it is known.
    with tempfile.SpooledTemporaryFile(1 << 25, dir=str(folder)) as spool:
        for output, row in process_blocks(audio, front_end, channel, seeded(front_end.name, key)):
            spool.write(output.utterance.T.astype(np.float32).tobytes())
            peak = max(peak, float(np.abs(output.samples).max()))
            if not rows:
                context_before = output.samples[:, : output.start]
            context_after = output.samples[:, output.end :]
            rows.append(row)
        gain = LARGEST_SAMPLE / peak if peak > 1 else 1.0
        channels = len(context_before)
        length = spool.tell() // (4 * channels)
        spool.seek(0)
        with (folder / "wav" / wav_name(key)).open("wb") as wav:
            wav.write(wav_header(length, audio.rate, channels))
            while chunk := spool.read(1 << 22):
                wav.write(to_pcm(np.frombuffer(chunk, np.float32) * gain).tobytes())
    context = np.concatenate([context_before, context_after], axis=1)
    if context.size:
        write_atomically(folder / "context" / wav_name(key), wav_bytes(context * gain, audio.rate))
    return Rendered(
        key,
        seconds=audio.length / audio.rate,
        lead_in_seconds=(length - audio.length) / audio.rate,
        context_before=context_before.shape[1] if context.size else None,
        is_channel_unclear=not front_end.multichannel and audio.is_channel_unclear(channel),
        rows=[row | {"output_gain_db": decibels(gain**2)} for row in rows],
    )


def process_blocks(
    audio: UtteranceAudio, front_end: FrontEnd, channel: int | None, rng: np.random.Generator
) -> Iterator[tuple[Excerpt, Diagnostics]]:
    """The processed utterance in consecutive blocks, each faded in from the end of the one before."""
    context = round(front_end.context_seconds * audio.rate)
    lead_in = round(front_end.lead_in_seconds * audio.rate)
    block_seconds = front_end.block_seconds(audio.recording.channels, audio.rate)
    count = divide_up(audio.length, round(block_seconds * audio.rate)) if block_seconds else 1
    fading_out: Floats | None = None
    for start, end in pairwise(block * audio.length // count for block in range(count + 1)):
        first = max(start - context, -audio.before)
        last = min(end + context, audio.length + audio.after)
        samples = audio.read(first, last)
        if not front_end.multichannel:
            samples = samples[None, audio.channel(channel)]
        if lead_in:
            samples = np.pad(samples, ((0, 0), (lead_in, 0)))
            first -= lead_in
        excerpt = Excerpt(samples, audio.rate, start - first, end - first, context_is_noise=count == 1)
        processed, row = front_end.process(excerpt, rng)
        output = Excerpt(np.atleast_2d(processed), audio.rate, start - first - lead_in, end - first)
        if output.samples.shape[1] != last - first or not np.isfinite(output.samples).all():
            raise ValueError(f"{front_end.name} changed the length of {audio.source.utterance} or gave NaN")
        if fading_out is not None:
            joint = output.utterance[:, : fading_out.shape[1]]
            joint += (fading_out - joint) * np.linspace(1, 0, joint.shape[1])
        fading_out = output.samples[:, output.end : output.end + round(CROSS_FADE_SECONDS * audio.rate)]
        yield output, {"start_s": round(start / audio.rate, 3), "end_s": round(end / audio.rate, 3), **row}
