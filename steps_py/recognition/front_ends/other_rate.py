"""Running a method that is made for one sampling rate on audio of another."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from steps_py.algorithms.arrays import Diagnostics, Excerpt, Floats
from steps_py.kaldi.audio import resample


def process_at_rate(
    process: Callable[[Excerpt], tuple[Floats, Diagnostics]], excerpt: Excerpt, rate: int
) -> tuple[Floats, Diagnostics]:
    """`process` gets the excerpt at `rate` and returns one channel. That comes back at the old rate and length."""
    if excerpt.rate == rate:
        return process(excerpt)
    length = excerpt.samples.shape[1]
    # Resampling rounds the length, so 2 ms of silence are added, and cut off at the end.
    padded = np.pad(excerpt.samples, ((0, 0), (0, 2 * excerpt.rate // 1000)))
    start = excerpt.start * rate // excerpt.rate
    end = max(start + 1, excerpt.end * rate // excerpt.rate)
    samples = resample(padded, excerpt.rate, rate)
    output, diagnostics = process(replace(excerpt, samples=samples, rate=rate, start=start, end=end))
    return resample(output, rate, excerpt.rate)[:length], diagnostics
