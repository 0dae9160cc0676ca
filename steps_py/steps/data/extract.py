"""The task that streams audio through Kaldi's feature programs, or our own."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from steps_py.algorithms.arrays import seeded
from steps_py.errors import UserError, some
from steps_py.kaldi.audio import FULL_SCALE, resample, wav_bytes
from steps_py.kaldi.binary import write_matrix
from steps_py.kaldi.programs import Pipeline, flags
from steps_py.kaldi.sources import Source
from steps_py.kaldi.tables import read_table
from steps_py.kaldi.utterance_audio import UtteranceAudio, map_utterances
from steps_py.steps.data.feature_options import FeatureOptions
from steps_py.steps.data.feature_store import STORE_FEATURES


@dataclass(frozen=True)
class Extracted:
    frames: dict[str, int]
    notes: dict[str, list[str]]  # the utterances that each remark applies to


def extract_features(folder: Path, sources: list[Source], options: FeatureOptions) -> Extracted:
    rate = options.sample_frequency
    notes: dict[str, list[str]] = defaultdict(list)
    channel = None if options.channel == -1 else options.channel

    def feed(position: int, audio: UtteranceAudio) -> None:
        key = audio.source.utterance
        if audio.rate != rate:
            if not (options.allow_downsample if audio.rate > rate else options.allow_upsample):
                raise UserError(f"its rate is {audio.rate} Hz, not {rate}, and the options forbid resampling")
            notes[f"resampled from {audio.rate} to {rate} Hz (--sample-frequency)"].append(key)
        if audio.recording.channels > 1 and channel is None and audio.source.channel is None:
            notes["several channels, of which the first was used (--channel)"].append(key)
        samples = resample(audio.read(0, audio.length)[audio.channel(channel)], audio.rate, rate)
        if len(samples) < int(rate * options.frame_length / 1000):
            raise UserError(f"it is only {1000 * len(samples) / rate:.1f} ms long, less than one frame")
        if not (peak := np.abs(samples).max()):
            notes["digital silence, which `steps-py fix-data --check-audio` would drop"].append(key)
        # Kaldi's own dither would depend on which utterances share a job.
        dither = seeded("dither", key).standard_normal(len(samples), np.float32) * (options.dither / FULL_SCALE)
        samples = samples / max(1, peak) + dither
        if options.is_kaldis:
            pipeline.stdin.write(f"{key} ".encode() + wav_bytes(samples, rate))
        else:
            from steps_py.algorithms.auditory import auditory_features

            features = auditory_features(options.type, samples * FULL_SCALE, **settings)
            write_matrix(pipeline.stdin, key, len(features), [features])

    settings = options.stage().options
    compute = [f"compute-{options.type}-feats", "--dither=0", *flags(**settings), "ark:-", "ark:-"]
    store = ["copy-feats", *flags(compress=options.compress, write_num_frames="ark,t:frames")]
    with Pipeline(*[compute] * options.is_kaldis, [*store, *STORE_FEATURES], feed=True, cwd=folder) as pipeline:
        map_utterances(sources, feed)
    frames = {key: int(count) for key, count in read_table(folder / "frames").items()}
    if lost := [source.utterance for source in sources if not frames.get(source.utterance)]:
        raise UserError(f"Kaldi made no features for {some(lost)}. The log says why.")
    return Extracted(frames, notes)
