"""Compressed audio and video for tests, made by PyAV."""

import av
import numpy as np


class Unseekable:
    """As a pipe or a live recording: the muxer cannot go back to write lengths."""

    def __init__(self, file):
        self.write = file.write


def encode(path, tracks, rate, container, codec, video=False, seekable=True, options=None, variable_rate=False):
    """Each track is samples of shape (time,) or (channels, time)."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with (
        path.open("wb") as file,
        av.open(file if seekable else Unseekable(file), "w", container, container_options=options) as output,
    ):
        layouts = ["mono" if samples.ndim == 1 else "stereo" for samples in tracks]
        streams = [output.add_stream(codec, rate, layout=layout) for layout in layouts]
        for stream in streams:
            stream.codec_context.bit_rate = 64000
            if variable_rate:
                stream.codec_context.qscale = True
                stream.codec_context.global_quality = 236
        if video:
            pictures = output.add_stream("mpeg4", 5, width=32, height=32)
            output.mux(pictures.encode(av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), np.uint8))))
            output.mux(pictures.encode())
        for stream, samples, layout in zip(streams, tracks, layouts, strict=True):
            frame = av.AudioFrame.from_ndarray(np.atleast_2d(samples).astype(np.float32), "fltp", layout)
            frame.rate = rate
            frame.pts = 0
            output.mux(stream.encode(frame))
            output.mux(stream.encode())
    return path
