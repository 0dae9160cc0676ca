"""transcribe: run a packed system's steps, in a temporary folder, on audio files or data directories."""

import os
import pkgutil
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, NamedTuple, TypeVar

from steps_py.console import quiet
from steps_py.errors import UserError, some
from steps_py.files import converted, digest, write_atomically
from steps_py.jobs.launcher import Jobs
from steps_py.jobs.step import Output, open_step
from steps_py.jobs.task import call
from steps_py.kaldi.chain import Stage
from steps_py.kaldi.datadir import DataDir, format_data_dir
from steps_py.kaldi.lang import Lang
from steps_py.kaldi.model_dir import ModelDir, numbered_files
from steps_py.options import Device, option
from steps_py.steps.adaptation.adapt import adapt
from steps_py.steps.adaptation.options import AdaptOptions
from steps_py.steps.combination.hypotheses import combine_hypotheses
from steps_py.steps.combination.options import CombineOptions
from steps_py.steps.data.feature_options import FeatureOptions
from steps_py.steps.data.features import make_feats
from steps_py.steps.frontend.array_input import open_array_data
from steps_py.steps.frontend.driver import Reading, enhance
from steps_py.steps.frontend.front_end import FRONT_ENDS, FrontEnd
from steps_py.steps.gmm.decode import DecodeOptions, decode_with_gmm
from steps_py.steps.gmm.decoding import Decoding
from steps_py.steps.lang.make_graph import GraphOptions
from steps_py.steps.lang.utterance_graphs import make_utterance_graphs
from steps_py.steps.nnet.decode import decode_with_network
from steps_py.steps.system.description import Member, read_description
from steps_py.steps.system.inputs import tables_of_inputs
from steps_py.steps.system.pieces import Pieces, find_pieces, tables_of_pieces

T = TypeVar("T")


class Word(NamedTuple):
    text: str
    start: float  # seconds into the utterance
    duration: float


@dataclass(frozen=True)
class TranscribeOptions(Device):
    format: Literal["text", "ctm"] = option("text", "`id words`, or a line with the times of each word.")
    ignore_speakers: bool = option(False, "Take each utterance of a data directory on its own, as files are.")
    channel: int | None = option(None, "Channel of multi-channel audio, from 0 (default: the one with speech).", low=0)


class IncompleteError(UserError):
    """Some of the audio could not be used. `words` has the timed words of the rest."""

    def __init__(self, problems: list[str], words: dict[str, list[Word]]) -> None:
        super().__init__("\n  ".join([f"{len(words)} transcribed, {len(problems)} left out:", *problems]))
        self.words = words


class System:
    """A directory that `pack` wrote."""

    def __init__(
        self,
        directory: str | os.PathLike[str],
        device: str = "auto",
        jobs: Jobs | None = None,
        channel: int | None = None,
    ) -> None:
        self.directory, self.device, self.jobs = Path(directory).absolute(), device, jobs or Jobs()
        self.description = read_description(self.directory)
        self.channel = channel
        if channel is not None and all(_takes_all_channels(member) for member in self.description.members):
            raise UserError(f"{directory} begins with a beamformer, which takes all channels. Leave out --channel.")

    def transcribe(self, *inputs: str | os.PathLike[str], ignore_speakers: bool = False) -> dict[str, str]:
        """The words by id. An input is an audio file, whose name is its id, a folder of them, or a data directory."""
        timed = self.timed_words(*inputs, ignore_speakers=ignore_speakers)
        return {key: " ".join(word.text for word in words) for key, words in timed.items()}

    def timed_words(self, *inputs: str | os.PathLike[str], ignore_speakers: bool = False) -> dict[str, list[Word]]:
        members, combination = self.description.members, self.description.combination
        # Cluster jobs need a folder that their hosts can see.
        place = None if self.jobs.cmd.split()[:1] == ["local"] else Path.cwd()
        with _scratch_folder(place) as work, quiet():
            words = dict[str, list[Word]]()
            paths = [Path(path) for path in inputs]
            groups, problems = tables_of_inputs(paths, ignore_speakers, self.channel, work / "inputs", self.jobs)
            for number, tables in enumerate(groups):
                for name, text in format_data_dir(tables).items():
                    write_atomically(work / f"{number}/data" / name, text)
                enhanced = self._enhanced(members[0], work / str(number))
                pieces = find_pieces(enhanced, self._channel_after(members[0].audio), work / f"{number}/cut", self.jobs)
                decodes = [self._decode(member, pieces, work / str(number)) for member in members]
                found = self._timed(decodes, pieces, work / str(number), combination)
                if repeated := sorted(words.keys() & found.keys()):
                    raise UserError(f"several inputs have the id {some(repeated)}. Transcribe them one by one.")
                words |= found
        if problems:
            raise IncompleteError(problems, words)
        return words

    def _channel_after(self, front_ends: Sequence[Stage]) -> int | None:
        """A front end leaves only one channel."""
        return None if front_ends else self.channel

    def _enhanced(self, member: Member, work: Path) -> DataDir:
        data = work / "data"
        for position, stage in enumerate(member.audio, 1):
            files = {role: self.directory / path for role, path in stage.files.items()}
            given = Stage(stage.name, stage.options | files | ({"device": self.device} if files else {}))
            front_end: FrontEnd = _options(given, pkgutil.resolve_name(FRONT_ENDS[stage.name]))
            source, data = data, work / digest(member.audio[:position])
            enhance(
                open_array_data([source]) if front_end.multichannel else DataDir(source),
                data,
                front_end,
                Reading(channel=self._channel_after(member.audio[: position - 1])),
                self.jobs,
            )
        return DataDir(data)

    def _decode(self, member: Member, pieces: Pieces, work: Path) -> tuple[Path, Path]:
        """Returns the data with features, and its decode. What members have in common is done once."""
        data = work / digest([member.audio, member.features])
        for name, text in format_data_dir(tables_of_pieces(self._enhanced(member, work), pieces)).items():
            write_atomically(data / name, text)
        choices = {"type": member.features.name, "channel": self._channel_after(member.audio)}
        make_feats(data, converted(member.features.options | choices, FeatureOptions), self.jobs)
        graph, model, out = self.directory / member.graph, self.directory / member.model, work / digest(member)
        if member.guide and member.graph_options:
            options = replace(
                _options(member.graph_options, GraphOptions), lattices=self._decode(member.guide, pieces, work)[1]
            )
            lang, graph = graph, out.with_suffix(".graph")
            make_utterance_graphs(lang, model, graph, options, self.jobs, member.guide.setting)
        decoding, search = Decoding(graph, data, model), _options(member.search, DecodeOptions)
        if decoding.model.network:
            decode_with_network(decoding, out, search.only_search(), None, self.device, self.jobs)
        else:
            decode_with_gmm(decoding, out, search, self.jobs)
        if member.adaptation:
            first, out = out, out / "adapted"
            adapt(graph, data, first, out, model, _options(member.adaptation, AdaptOptions), self.jobs)
        return data, out

    def _timed(
        self, decodes: list[tuple[Path, Path]], pieces: Pieces, work: Path, combination: Stage | None
    ) -> dict[str, list[Word]]:
        """A combination's words get their times from the first member's lattices."""
        from steps_py.steps.system.word_times import best_words

        members, (data, first), combined = self.description.members, decodes[0], []
        graph, model = self.directory / members[0].graph, ModelDir(self.directory / members[0].model)
        if combination:
            options, settings = _options(combination, CombineOptions), [member.setting for member in members]
            combine_hypotheses(
                Lang(graph), DataDir(data), [d for _, d in decodes], work / "combined", options, self.jobs, settings
            )
            combined = numbered_files(work / "combined", "lat.{}.gz", "")
        shift = members[0].features.options["frame_shift"] / 1000 * model.subsampling
        own = numbered_files(first, "lat.{}.gz", ""), members[0].setting
        with open_step("words", Output(work / "words", "none"), {}, {}) as step:
            assert step
            task = call(best_words, *own, combined, self.description.setting, graph, model.model)
            found = step.run_one("words", task).value
        return {
            key: [
                Word(text, round(offset + start * shift, 3), round(frames * shift, 3))
                for piece, offset in starts.items()
                for text, start, frames in found.get(piece, [])
            ]
            for key, starts in sorted(pieces.items())
        }


@contextmanager
def _scratch_folder(place: Path | None) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="transcribe.", dir=place) as scratch:
        try:
            yield Path(scratch)
        except UserError as error:  # the logs that it names go with the folder
            raise UserError(re.sub(r"\n +log: .*", "", str(error))) from None


def _takes_all_channels(member: Member) -> bool:
    return bool(member.audio) and pkgutil.resolve_name(FRONT_ENDS[member.audio[0].name]).multichannel


def _options(stage: Stage, kind: type[T]) -> T:
    return converted(stage.options, kind)


def print_transcripts(directory: Path, inputs: Sequence[Path], options: TranscribeOptions, jobs: Jobs) -> None:
    system = System(directory, options.device, jobs, options.channel)
    try:
        _print_words(system.timed_words(*inputs, ignore_speakers=options.ignore_speakers), options)
    except IncompleteError as error:
        _print_words(error.words, options)
        raise


def _print_words(timed: dict[str, list[Word]], options: TranscribeOptions) -> None:
    for key, words in timed.items():
        if options.format == "text":
            print(key, *(word.text for word in words))
        for word in words if options.format == "ctm" else ():
            print(f"{key} 1 {word.start:.2f} {word.duration:.2f} {word.text}")
