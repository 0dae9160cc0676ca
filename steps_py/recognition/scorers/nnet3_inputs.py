"""What an nnet3 model takes beside plain features: online CMVN, and i-vectors."""

import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from steps_py.kaldi.archives import Matrices, matrices_from, matrices_in
from steps_py.kaldi.binary import matrix_chunks
from steps_py.kaldi.flag_files import Flags, as_arguments
from steps_py.kaldi.ivector_dirs import ExtractionSettings
from steps_py.kaldi.kept_pipeline import LOOK_UP, PROBE_KEY, READ, WRITE, KeptPipeline, Piece
from steps_py.kaldi.tables import read_table, select, write_table
from steps_py.recognition.batch import Batch
from steps_py.recognition.kinds import Loading


class OnlineCmvn:
    def __init__(self, flags: Flags, global_statistics: Path, loading: Loading) -> None:
        options = [*as_arguments(flags), f"--spk2utt={READ}"]
        self._program = loading.keep_running(["apply-cmvn-online", *options, global_statistics, LOOK_UP, WRITE])

    def normalised(self, batch: Batch, frames: Matrices) -> Matrices:
        return _run_by_speaker(self._program, batch, frames)


class IvectorExtractor:
    def __init__(self, settings: ExtractionSettings, files: Mapping[str, Path], loading: Loading) -> None:
        self.period = settings.period
        options = settings.flags | {role: str(path) for role, path in files.items()}
        # The program takes these two groups of options only from files.
        self._folder = tempfile.TemporaryDirectory(prefix="steps-py.")
        for name, flags in (("splice-config", settings.splicing), ("cmvn-config", settings.cmvn)):
            config = Path(self._folder.name) / name
            config.write_text("\n".join(as_arguments(flags)), encoding="utf-8")
            options[name] = str(config)
        self._program = loading.keep_running(
            ["ivector-extract-online2", "--num-threads=1", *as_arguments(options), READ, LOOK_UP, WRITE],
            # Upstream stores i-vectors with one byte for each value, and decodes with those.
            ["copy-feats", "--compress=true", READ, WRITE],
            ["copy-feats", READ, WRITE],
        )

    def ivectors(self, batch: Batch, frames: Matrices) -> Matrices:
        """For each utterance, one row for every `period` frames."""
        return _run_by_speaker(self._program, batch, frames)


class StoredIvectors:
    """Stands for the extractor where upstream's script has run it."""

    def __init__(self, table: Path, period: int) -> None:
        self.period = period
        self._locations = read_table(table)

    def ivectors(self, batch: Batch, frames: Matrices) -> Matrices:
        table = write_table(batch.new_folder() / "ivectors.scp", select(self._locations, frames))
        return matrices_from(["copy-feats", f"scp:{table}", "ark:-"])


def _run_by_speaker(program: KeptPipeline, batch: Batch, frames: Matrices) -> Matrices:
    """For programs that carry what they learn from each utterance over to the speaker's next one."""
    first_row = next(iter(frames.values()))[:1]
    probe = _speakers_and_frames({"probe": [PROBE_KEY]}, {PROBE_KEY: first_row})
    return matrices_in(program.run_interleaved(_speakers_and_frames(batch.by_speaker(frames), frames), probe))


def _speakers_and_frames(speakers: Mapping[str, list[str]], frames: Matrices) -> Iterator[Piece]:
    """Each line of spk2utt, followed by the features that it names."""
    for speaker, keys in speakers.items():
        yield speaker
        yield from keys
        yield b"\n"
        for key in keys:
            yield key
            yield from matrix_chunks(len(frames[key]), [frames[key]])
