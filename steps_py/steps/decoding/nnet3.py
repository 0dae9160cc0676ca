"""What decode does for an nnet3 or chain model: its defaults, its i-vectors, and its scorer's entry."""

from dataclasses import fields, replace
from pathlib import Path

from steps_py.console import warn
from steps_py.errors import UserError
from steps_py.files import converted
from steps_py.jobs.launcher import Jobs
from steps_py.kaldi import ivector_dirs
from steps_py.kaldi.chain import Stage
from steps_py.kaldi.datadir import DataDir
from steps_py.kaldi.ivector_dirs import IvectorDir
from steps_py.kaldi.model_dir import ModelDir
from steps_py.kaldi.nnet3_dir import Nnet3Dir
from steps_py.options import flag_of
from steps_py.recognition.options import SearchOptions
from steps_py.recognition.scorers.nnet3_options import ChunkOptions, Nnet3Options, Nnet3Settings
from steps_py.steps.decoding.decoding import Decoding

# A chain model is searched at an acoustic scale of 1. With this factor its lattices take the usual LM weights.
_POST_DECODE_ACWT_OF_CHAIN = 10.0


def search_defaults(model: ModelDir) -> dict[str, float]:
    """Where upstream's recipes search this kind of model in another way than a GMM."""
    if not model.is_nnet3:
        return {}
    return {"beam": 15.0, "lattice_beam": 8.0, "max_mem": 50_000_000, "acwt": 1.0 if model.is_chain else 0.1}


def refuse_nnet3_options(options: Nnet3Options, model: ModelDir) -> None:
    for member in fields(options):
        if getattr(options, member.name) != member.default:
            raise UserError(f"{flag_of(member.name)} has no effect, since {model.path} holds no nnet3 model.")


def decode_with_nnet3(
    decoding: Decoding, out: Path, search: SearchOptions, options: Nnet3Options, device: str, jobs: Jobs
) -> None:
    if device not in ("auto", "cpu"):
        raise UserError(f"--device {device} has no effect, since nnet3 models run on the CPU.")
    scorer = _ScorerEntries(decoding.model, decoding.data, options)
    decoding.model.needs_whole_speakers = scorer.needs_whole_speakers
    chain = decoding.chain(search, scorer.for_any_audio())
    inputs = {"ivectors": scorer.stored.digest()} if scorer.stored else {}
    builds_on = [folder for folder in (options.online_ivector_dir, scorer.extractor) if folder]
    with decoding.open_step("decode", out, search, chain, jobs, inputs, builds_on) as step:
        if not step:
            return
        decoding.search(step, replace(decoding.tail(chain, search), scorer=scorer.for_the_data()))
        chain.write(step.staging, seen_from=out)


class _ScorerEntries:
    def __init__(self, model: ModelDir, data: DataDir, options: Nnet3Options) -> None:
        self._model = model
        self._options = options
        self._takes_ivectors = model.header.input_size("ivector") > 0
        self._check()
        self.stored = IvectorDir(options.online_ivector_dir) if options.online_ivector_dir else None
        if self.stored:
            ivector_dirs.check_same_extractor(model.path, self.stored.path)
            self.stored.check_utterances(data)
        self.extractor = self._choose_extractor() if self._takes_ivectors else None

    @property
    def needs_whole_speakers(self) -> bool:
        """Online CMVN and i-vectors depend on the speaker's earlier utterances."""
        extracts_ivectors = self._takes_ivectors and not self.stored
        return extracts_ivectors or bool(Nnet3Dir(self._model.path).global_statistics())

    def _check(self) -> None:
        model = self._model
        for name in ("ivector_extractor", "online_ivector_dir"):
            if getattr(self._options, name) and not self._takes_ivectors:
                raise UserError(f"{flag_of(name)} has no effect, since {model.model} takes no i-vectors.")
        if model.is_chain and not model.stated_subsampling:
            raise UserError(
                f"{model.path} holds a chain model, but no file frame_subsampling_factor. "
                "Write the factor that it was trained with into one; it is nearly always 3."
            )
        if model.header.is_recurrent and not self._options.extra_left_context:
            warn(f"{model.model} is recurrent. Give the --extra-left-context of its recipe, or errors will rise.")

    def _choose_extractor(self) -> Path | None:
        """With stored i-vectors, only a packed system needs one."""
        model_dir = self._model.path
        extractor = self._options.ivector_extractor
        if not extractor and self.stored:
            extractor = self.stored.extractor()
        extractor = extractor or ivector_dirs.find_extractor(model_dir)
        if extractor:
            ivector_dirs.check_same_extractor(model_dir, extractor)
            if self.stored:
                ivector_dirs.check_same_extractor(self.stored.path, extractor)
        elif not self.stored:
            raise UserError(
                f"{self._model.model} takes i-vectors, and their extractor was not found. "
                "Give its directory, the one with final.ie, as --ivector-extractor."
            )
        return extractor

    def for_any_audio(self) -> Stage:
        settings, files = self._without_ivectors()
        if self.extractor:
            used_by = self.stored.path if self.stored else self._model.path
            files |= ivector_dirs.extractor_files(self.extractor)
            settings = replace(settings, extraction=ivector_dirs.extraction_settings(self.extractor, used_by))
        return Stage.of("nnet3", settings, files)

    def for_the_data(self) -> Stage:
        if not self.stored:
            return self.for_any_audio()
        settings, files = self._without_ivectors()
        settings = replace(settings, stored_period=self.stored.period)
        return Stage.of("nnet3", settings, files | {"ivectors": self.stored.table})

    def _without_ivectors(self) -> tuple[Nnet3Settings, dict[str, Path]]:
        model = self._model
        directory = Nnet3Dir(model.path)
        usual_factor = _POST_DECODE_ACWT_OF_CHAIN if model.is_chain else 1.0
        settings = Nnet3Settings(
            subsampling=model.subsampling,
            cmvn=directory.cmvn_flags(),
            chunks=converted(self._options, ChunkOptions),
            post_decode_acwt=self._options.post_decode_acwt or usual_factor,
            takes_ivectors=self._takes_ivectors,
        )
        files = {"transitions": model.model, "model": model.model}
        if statistics := directory.global_statistics():
            files["global_statistics"] = statistics
        return settings, files
