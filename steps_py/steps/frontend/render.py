"""The task that runs front ends over utterances and writes their audio."""

import pkgutil
from pathlib import Path
from typing import Any

from steps_py.files import converted
from steps_py.kaldi.sources import Source
from steps_py.kaldi.utterance_audio import UtteranceAudio, map_utterances
from steps_py.recognition.front_ends.front_end import FrontEnd
from steps_py.recognition.front_ends.rendering import Rendered, render_utterance


def render(
    folder: Path,
    sources: list[Source],
    keys: list[str],
    kind: str,
    variants: list[dict[str, Any]],
    choices: list[int],
    channel: int | None,
) -> list[Rendered]:
    """Source i becomes `keys[i]` through the `module:Class` of `kind`, with the options `variants[choices[i]]`."""
    front_ends: list[FrontEnd] = [converted(options, pkgutil.resolve_name(kind)) for options in variants]
    for front_end in front_ends:
        front_end.prepare()

    def render_one(position: int, audio: UtteranceAudio) -> Rendered:
        return render_utterance(folder, keys[position], audio, front_ends[choices[position]], channel)

    return map_utterances(sources, render_one)
