"""How long a loaded system takes to answer a five-second clip. Run it under `taskset -c 0` for one core."""

import argparse
import statistics
import time

import numpy as np
from measure import existing

import steps_py
from steps_py.kaldi.datadir import DataDir
from steps_py.kaldi.sources import read_sources
from steps_py.kaldi.utterance_audio import map_utterances

CLIP_SECONDS = 5
CLIPS = 40


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("system", type=existing)
    parser.add_argument("data", type=existing, help="its utterances are joined, and cut into clips")
    args = parser.parse_args()
    sources = read_sources(DataDir(args.data))
    utterances = map_utterances(sources, lambda _, audio: (audio.read(0, audio.length), audio.rate))
    rate = utterances[0][1]
    joined = np.hstack([samples for samples, _ in utterances])
    size = CLIP_SECONDS * rate
    clips = [joined[:, first : first + size] for first in range(0, joined.shape[1] - size, size)][: CLIPS + 1]

    started = time.perf_counter()
    system = steps_py.System(args.system)
    system.recognise(clips[0], rate)
    print(f"loading, with the first clip: {time.perf_counter() - started:.2f} s")
    seconds = []
    for clip in clips[1:]:
        started = time.perf_counter()
        system.recognise(clip, rate)
        seconds.append(time.perf_counter() - started)
    print(f"{len(seconds)} further clips: median {statistics.median(seconds):.3f} s, slowest {max(seconds):.3f} s")


if __name__ == "__main__":
    main()
