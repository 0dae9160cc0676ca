"""The task that streams audio through Kaldi's feature programs, or our own."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from steps_py.algorithms.arrays import Floats, seeded
from steps_py.errors import UserError, some
from steps_py.kaldi.audio import FULL_SCALE, resample, wav_bytes
from steps_py.kaldi.audio_limits import LONGEST_UTTERANCE_HOURS
from steps_py.kaldi.binary import write_matrix
from steps_py.kaldi.programs import Pipeline, flags
from steps_py.kaldi.sources import UNCLEAR_CHANNEL_NOTE, Source
from steps_py.kaldi.tables import read_table, write_table
from steps_py.kaldi.utterance_audio import UtteranceAudio, map_utterances
from steps_py.steps.data.feature_options import FeatureOptions
from steps_py.steps.data.feature_store import STORE_FEATURES

Notes = dict[str, list[str]]  # the utterances that each remark applies to


@dataclass(frozen=True)
class Extracted:
    frames: dict[str, int]
    notes: Notes


def extract_features(
    folder: Path, sources: list[Source], options: FeatureOptions, warps: dict[str, float]
) -> Extracted:
    rate = options.sample_frequency
    settings = options.stage().options
    notes: Notes = defaultdict(list)

    def feed(position: int, audio: UtteranceAudio) -> None:
        key = audio.source.utterance
        samples = _prepared_samples(audio, options, notes)
        if options.is_kaldis:
            pipeline.stdin.write(f"{key} ".encode() + wav_bytes(samples, rate))
        else:
            from steps_py.algorithms.auditory import auditory_features

            features = auditory_features(options.type, samples * FULL_SCALE, **settings)
            write_matrix(pipeline.stdin, key, len(features), [features])

    programs = []
    if options.is_kaldis:
        compute = [f"compute-{options.type}-feats", "--dither=0", *flags(**settings)]
        if warps:
            write_table(folder / "warps", warps)
            compute += ["--vtln-map=ark:warps", *flags(**options.warp_shape())]
        programs.append([*compute, "ark:-", "ark:-"])
    programs.append(["copy-feats", *flags(compress=options.compress, write_num_frames="ark,t:frames"), *STORE_FEATURES])
    with Pipeline(*programs, feed=True, cwd=folder) as pipeline:
        map_utterances(sources, feed)
    frames = {key: int(count) for key, count in read_table(folder / "frames").items()}
    if lost := [source.utterance for source in sources if not frames.get(source.utterance)]:
        raise UserError(f"Kaldi made no features for {some(lost)}. The log says why.")
    return Extracted(frames, notes)


def _prepared_samples(audio: UtteranceAudio, options: FeatureOptions, notes: Notes) -> Floats:
    """One channel at the features' rate, dithered, and within full scale."""
    key = audio.source.utterance
    rate = options.sample_frequency
    if audio.length > LONGEST_UTTERANCE_HOURS * 3600 * audio.rate:
        raise UserError(f"it is longer than the limit of {LONGEST_UTTERANCE_HOURS} hours; cut it with a segments file")
    if audio.rate != rate:
        if not (options.allow_downsample if audio.rate > rate else options.allow_upsample):
            raise UserError(f"its rate is {audio.rate} Hz, not {rate}, and the options forbid resampling")
        notes[f"resampled from {audio.rate} to {rate} Hz (--sample-frequency)"].append(key)
    asked = None if options.channel == -1 else options.channel  # Kaldi's way to name none
    if audio.is_channel_unclear(asked):
        notes[UNCLEAR_CHANNEL_NOTE].append(key)
    samples = resample(audio.read_channel(audio.channel(asked)), audio.rate, rate)
    if len(samples) < int(rate * options.frame_length / 1000):
        raise UserError(f"it is only {1000 * len(samples) / rate:.1f} ms long, less than one frame")
    peak = np.abs(samples).max()
    if not peak:
        notes["digital silence, which `steps-py fix-data --check-audio` would drop"].append(key)
    # Kaldi's own dither would depend on which utterances share a job.
    dither = seeded("dither", key).standard_normal(len(samples), np.float32) * (options.dither / FULL_SCALE)
    prepared: Floats = samples / max(1, peak) + dither
    return prepared
