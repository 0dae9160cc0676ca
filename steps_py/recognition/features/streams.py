"""Features that are there already, and several streams side by side."""

from collections.abc import Sequence

import numpy as np

from steps_py.errors import UserError
from steps_py.recognition.batch import Batch, Features
from steps_py.recognition.kinds import FeatureSource


class StoredFeatures(FeatureSource):
    """Stands for the head of a chain where a step has run that part before."""

    def features(self, batch: Batch, route: str) -> Features:
        return batch.stored[self.entry.options["name"]]


class PastedFeatures(FeatureSource):
    def load(self) -> None:
        self.frame_seconds = self.input.frame_seconds

    def features(self, batch: Batch, route: str) -> Features:
        return side_by_side([chain.features(batch) for chain in self.inputs])


def side_by_side(streams: Sequence[Features]) -> Features:
    if len(streams) == 1:
        return streams[0]
    pasted = {}
    for key in streams[0].frames:
        parts = [stream.frames[key] for stream in streams]
        if len({len(part) for part in parts}) > 1:
            raise UserError("the streams of features have different numbers of frames")
        pasted[key] = np.hstack(parts)
    return Features(pasted)
