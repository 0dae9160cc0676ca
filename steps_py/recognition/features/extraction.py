"""Features from samples, by Kaldi's programs or by our own auditory models."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from steps_py.algorithms.arrays import Floats, seeded
from steps_py.errors import UserError
from steps_py.kaldi.archives import Matrices, matrices_in
from steps_py.kaldi.audio import FULL_SCALE, resample, wav_bytes
from steps_py.kaldi.binary import matrix_chunks
from steps_py.kaldi.kept_pipeline import READ, WRITE
from steps_py.kaldi.programs import Command, flags
from steps_py.recognition.batch import Batch, Features
from steps_py.recognition.features.options import FeatureOptions
from steps_py.recognition.kinds import FeatureSource


class Extractor(FeatureSource):
    """`entry_of` makes an archive's entry of some samples, and `commands` make features of such entries."""

    labels = ("spk2warp", "utt2warp")

    def load(self) -> None:
        self.settings = replace(self.options(FeatureOptions), type=self.entry.name)  # type: ignore[arg-type]
        self.frame_seconds = self.settings.frame_shift / 1000
        self._model_options = self.settings.stage().options

    def check(self, length: int, rate: int) -> None:
        wanted = self.settings.sample_frequency
        may_resample = self.settings.allow_downsample if rate > wanted else self.settings.allow_upsample
        if rate != wanted and not may_resample:
            raise UserError(f"its rate is {rate} Hz, not {wanted}, and the options forbid resampling")
        if round(length * wanted / rate) < int(wanted * self.settings.frame_length / 1000):
            raise UserError(f"it is only {1000 * length / rate:.1f} ms long, less than one frame")

    def entry_of(self, name: str, samples: Floats, rate: int) -> Iterable[bytes]:
        wanted = self.settings.sample_frequency
        samples = resample(samples, rate, wanted)
        # Kaldi's own dither would depend on which utterances share a job.
        dither = seeded("dither", name).standard_normal(len(samples), np.float32) * (self.settings.dither / FULL_SCALE)
        samples = samples / max(1, np.abs(samples).max()) + dither
        if self.settings.is_kaldis:
            return [wav_bytes(samples, wanted)]
        from steps_py.algorithms.auditory import auditory_features

        features = auditory_features(self.settings.type, samples * FULL_SCALE, **self._model_options)
        return matrix_chunks(len(features), [features])

    def commands(self, warp_flag: str | None = None) -> list[Command]:
        if not self.settings.is_kaldis:
            return []
        options = ["--dither=0", *flags(**self._model_options)]
        if warp_flag:
            options += [warp_flag, *flags(**self.settings.warp_shape())]
        return [[f"compute-{self.settings.type}-feats", *options, READ, WRITE]]

    def features(self, batch: Batch, route: str) -> Features:
        clips = batch.clips[route]
        warps = {**batch.labels.get("utt2warp", {}), **batch.labels.get("spk2warp", {})}
        frames: Matrices = {}
        for warp in {warps.get(key) for key in clips}:
            own = {key: clip for key, clip in clips.items() if warps.get(key) == warp}
            entries = ((key, self.entry_of(clip.name, clip.read(), clip.rate)) for key, clip in own.items())
            warp_flag = f"--vtln-warp={warp}" if warp else None
            pipeline = self.loading.keep_running(*self.commands(warp_flag), *self._storing_commands())
            frames |= matrices_in(pipeline.run(entries, self._probe()))
        return Features(dict(sorted(frames.items())))

    def _storing_commands(self) -> list[Command]:
        """A model has seen its features as they are stored, which is usually with one byte for each value."""
        plain_copy: Command = ["copy-feats", READ, WRITE]
        if self.settings.compress:
            return [["copy-feats", "--compress=true", READ, WRITE], plain_copy]
        return [plain_copy]

    def _probe(self) -> bytes:
        """A small entry that is sure to give a frame."""
        if not self.settings.is_kaldis:
            return b"".join(matrix_chunks(1, [np.zeros((1, 1), np.float32)]))
        rate = self.settings.sample_frequency
        return wav_bytes(np.zeros(round(2 * rate * self.settings.frame_length / 1000), np.float32), rate)
