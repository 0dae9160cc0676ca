"""The task that streams audio through Kaldi's feature programs, or our own."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from steps_py.algorithms.arrays import Floats
from steps_py.errors import UserError, some
from steps_py.kaldi.audio_limits import LONGEST_UTTERANCE_HOURS
from steps_py.kaldi.programs import Pipeline, flags
from steps_py.kaldi.sources import UNCLEAR_CHANNEL_NOTE, Source
from steps_py.kaldi.tables import read_table, write_table
from steps_py.kaldi.utterance_audio import UtteranceAudio, map_utterances
from steps_py.recognition.features.extraction import Extractor
from steps_py.recognition.features.options import FeatureOptions
from steps_py.recognition.loading import Loader
from steps_py.steps.data.feature_store import STORE_FEATURES

Notes = dict[str, list[str]]  # the utterances that each remark applies to


@dataclass(frozen=True)
class Extracted:
    frames: dict[str, int]
    notes: Notes


def extract_features(
    folder: Path, sources: list[Source], options: FeatureOptions, warps: dict[str, float]
) -> Extracted:
    extractor = Loader().stage(options.entry(), Extractor)
    notes: Notes = defaultdict(list)

    def feed(position: int, audio: UtteranceAudio) -> None:
        key = audio.source.utterance
        extractor.check(audio.length, audio.rate)
        entry = extractor.entry_of(key, _read_samples(audio, options, notes), audio.rate)
        pipeline.stdin.write(f"{key} ".encode())
        pipeline.stdin.writelines(entry)

    if warps:
        write_table(folder / "warps", warps)
    programs = extractor.commands("--vtln-map=ark:warps" if warps else None)
    programs.append(["copy-feats", *flags(compress=options.compress, write_num_frames="ark,t:frames"), *STORE_FEATURES])
    with Pipeline(*programs, feed=True, cwd=folder) as pipeline:
        map_utterances(sources, feed)
    frames = {key: int(count) for key, count in read_table(folder / "frames").items()}
    if lost := [source.utterance for source in sources if not frames.get(source.utterance)]:
        raise UserError(f"Kaldi made no features for {some(lost)}. The log says why.")
    return Extracted(frames, notes)


def _read_samples(audio: UtteranceAudio, options: FeatureOptions, notes: Notes) -> Floats:
    key = audio.source.utterance
    if audio.length > LONGEST_UTTERANCE_HOURS * 3600 * audio.rate:
        raise UserError(f"it is longer than the limit of {LONGEST_UTTERANCE_HOURS} hours; cut it with a segments file")
    if audio.rate != options.sample_frequency:
        notes[f"resampled from {audio.rate} to {options.sample_frequency} Hz (--sample-frequency)"].append(key)
    asked = None if options.channel == -1 else options.channel  # Kaldi's way to name none
    if audio.is_channel_unclear(asked):
        notes[UNCLEAR_CHANNEL_NOTE].append(key)
    samples = audio.read_channel(audio.channel(asked))
    if not samples.any():
        notes["digital silence, which `steps-py fix-data --check-audio` would drop"].append(key)
    return samples
