"""Finding noise exemplars in the very audio that is to be enhanced."""

import numpy as np

from steps_py.algorithms.arrays import Excerpt, Floats, Integers

_FRAMES_FOR_EACH_PAUSE = 200
_LOUDEST_PAUSE = 3  # times the quietest one


def noise_frames(levels: Floats, length: int, excerpt: Excerpt, hop: int) -> Integers:
    """The frames of the excerpt's own noise exemplars, shaped (exemplars, length), given each frame's level.

    They are the windows of its context, and cyclic shifts of the quietest window in each stretch of the utterance.
    """
    if len(levels) < 2 * length:
        return np.zeros((0, length), int)
    loudness = np.convolve(levels, np.ones(length), "valid")  # of the window that starts at each frame
    starts = np.arange(len(loudness))
    # A frame reaches up to two hops beyond its centre.
    is_before = (starts + length + 1) * hop <= excerpt.start
    is_after = (starts - 2) * hop >= excerpt.end
    is_context = is_before | is_after
    window = np.arange(length)

    pauses = _pauses(starts if is_context.all() else starts[~is_context], loudness)
    shifted_windows = (window[::2, None] + window) % length
    from_pauses = (pauses[:, None, None] + shifted_windows).reshape(-1, length)
    if not excerpt.context_is_noise:
        return from_pauses
    context_starts = starts[is_context][:: max(1, length // 3)]
    return np.concatenate([context_starts[:, None] + window, from_pauses])


def _pauses(starts: Integers, loudness: Floats) -> Integers:
    count = min(len(starts), max(2, len(starts) // _FRAMES_FOR_EACH_PAUSE))
    quietest = np.array([stretch[loudness[stretch].argmin()] for stretch in np.array_split(starts, count)])
    # A stretch without a pause has only speech to offer.
    return np.asarray(quietest[loudness[quietest] <= _LOUDEST_PAUSE * loudness[quietest].min()])
