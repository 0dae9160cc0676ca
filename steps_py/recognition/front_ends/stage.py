"""A front end as a stage of a chain."""

from pathlib import Path

from steps_py.kaldi.audio import Recording
from steps_py.kaldi.sources import Source, wav_name
from steps_py.kaldi.utterance_audio import UtteranceAudio
from steps_py.recognition.front_ends.front_end import front_end_class
from steps_py.recognition.front_ends.rendering import render_utterance
from steps_py.recognition.kinds import LoadedStage


class FrontEndStage(LoadedStage):
    def load(self) -> None:
        self.front_end = front_end_class(self.entry.name).of_entry(self.entry, self.loading.device)
        self.front_end.prepare()

    def apply(self, audio: UtteranceAudio, channel: int | None, folder: Path) -> tuple[Source, Recording]:
        """The result waits in the folder as the 16-bit file that the step would write, however long it is."""
        key = audio.source.utterance
        rendered = render_utterance(folder, key, audio, self.front_end, channel)
        context = None
        if rendered.context_before is not None:
            context = f"{rendered.context_before} {folder / 'context' / wav_name(key)}"
        location = str(folder / "wav" / wav_name(key))
        return Source(key, location, context=context), Recording(location)
