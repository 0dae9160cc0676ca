"""Compressed audio, the sound of videos, and WAV that was never finished, decoded by FFmpeg through PyAV.

Only decoding tells the true length, so the samples go to temporary files, from which any part can be read.
Errors go on from the recording's name, which `Recording` puts before them.
"""

import os
import tempfile
from typing import IO, Any

import av
import numpy as np
from av.container import InputContainer

from steps_py.algorithms.arrays import Floats
from steps_py.errors import UserError
from steps_py.kaldi.audio_limits import check_limits
from steps_py.kaldi.wav_sizes import read_wav_sizes

_BYTES_PER_SAMPLE = 4
_LONGEST_PACKET_SECONDS = 1
# Encoders' delays and tags among the frames account for less than this.
_HARMLESS_LOSS_SECONDS = 0.25


class DecodedAudio:
    """The channels of all sound tracks side by side, the default track's first and at its rate."""

    is_plain_wav = False

    def __init__(self, stream: IO[bytes]) -> None:
        # Given only a descriptor, FFmpeg has no extension to be misled by, and a playlist can open nothing else.
        stream.seek(0)
        options = {"fd": str(stream.fileno()), "protocol_whitelist": "fd"}
        sizes = read_wav_sizes(stream)
        if sizes and sizes.present > sizes.declared:
            options["ignore_length"] = "1"
        try:
            with av.open("fd:", "r", container_options=options) as container:
                self._tracks = _decode(container)
        except av.FFmpegError as error:
            raise UserError(f"is not audio that can be read ({error.strerror})") from None
        self.rate = self._tracks[0].rate
        self.channels = sum(track.channels for track in self._tracks)
        self.length = max(track.length for track in self._tracks)
        lost_seconds = max(track.lost_seconds for track in self._tracks)
        self.damage = None
        if lost_seconds > _HARMLESS_LOSS_SECONDS:
            self.damage = f"is truncated or damaged: {lost_seconds:.1f} s of it cannot be decoded"

    def read(self, first: int, last: int) -> Floats:
        """Samples of shape (time, channels)."""
        return np.concatenate([track.read(first, last) for track in self._tracks], axis=1)

    def close(self) -> None:
        for track in self._tracks:
            track.samples.close()


class _Track:
    def __init__(self, stream: av.AudioStream, rate: int) -> None:
        self.samples = tempfile.TemporaryFile()  # noqa: SIM115 - DecodedAudio closes it
        self.rate = rate
        self.channels = stream.codec_context.channels
        self.length = 0
        self._stream = stream
        self._layout = stream.codec_context.layout
        self._promised_seconds = _promised_seconds(stream)
        self._skipped_seconds = 0.0
        self._resampler: av.AudioResampler | None = None
        self._input_kind: tuple[int, str, str] | None = None

    @property
    def lost_seconds(self) -> float:
        return max(self._skipped_seconds, self._promised_seconds - self.length / self.rate)

    def add(self, packet: "av.Packet[Any]") -> None:
        try:
            frames = self._stream.decode(packet)
        except av.FFmpegError:
            self._skip(float((packet.duration or 0) * self._stream.time_base))
            return
        for frame in frames:
            # Files that were joined, and calls, can change their rate or channels midway.
            kind = (frame.rate, frame.layout.name, frame.format.name)
            if self._resampler is None or kind != self._input_kind:
                self.flush()
                self._resampler = av.AudioResampler("flt", self._layout, self.rate)
                self._input_kind = kind
            self._write(self._resampler.resample(frame))

    def _skip(self, seconds: float) -> None:
        """Silence stands in for a packet that cannot be decoded, so that later words keep their times."""
        count = round(min(seconds, _LONGEST_PACKET_SECONDS) * self.rate)
        self.samples.write(bytes(count * self.channels * _BYTES_PER_SAMPLE))
        self.length += count
        check_limits(self.rate, self.length / self.rate)
        # FFmpeg refuses the packets by which AMR marks a pause.
        if not self._stream.name.startswith("amr"):
            self._skipped_seconds += seconds

    def flush(self) -> None:
        if self._resampler:
            self._write(self._resampler.resample(None))
        self.samples.flush()

    def _write(self, frames: list[av.AudioFrame]) -> None:
        for frame in frames:
            self.samples.write(memoryview(frame.planes[0])[: frame.samples * self.channels * _BYTES_PER_SAMPLE])
            self.length += frame.samples
        check_limits(self.rate, self.length / self.rate)

    def read(self, first: int, last: int) -> Floats:
        """A track that is shorter than the others ends in silence."""
        samples = np.zeros((last - first, self.channels), np.float32)
        os.preadv(self.samples.fileno(), [samples.data], first * self.channels * _BYTES_PER_SAMPLE)
        return samples


def _decode(container: InputContainer) -> list[_Track]:
    if not container.streams.audio:
        raise UserError("has no sound track")
    # Phones add tracks in codecs of their own, such as spatial audio, beside one that all players know.
    streams = [stream for stream in container.streams.audio if _can_be_decoded(stream)]
    if not streams:
        raise UserError("is not audio that can be read (its codec is unknown)")
    streams.sort(key=lambda stream: av.stream.Disposition.default not in stream.disposition)
    rate = streams[0].codec_context.rate
    check_limits(rate, _promised_seconds(streams[0]))
    tracks = {stream.index: _Track(stream, rate) for stream in streams}
    for packet in container.demux(*streams):
        tracks[packet.stream_index].add(packet)
    for track in tracks.values():
        track.flush()
    return list(tracks.values())


def _can_be_decoded(stream: av.AudioStream) -> bool:
    codec = stream.codec_context
    return codec is not None and codec.rate > 0 and codec.channels > 0


def _promised_seconds(stream: av.AudioStream) -> float:
    """The length that the file states, or 0 where FFmpeg may only have estimated it from the bit rate."""
    formats = stream.container.format.name.split(",")
    # An MP3 has a start time only from the encoder's frame that also states its length.
    is_stated = "mp4" in formats or ("mp3" in formats and stream.start_time)
    if is_stated and stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    return 0.0
