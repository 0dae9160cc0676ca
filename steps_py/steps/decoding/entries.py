"""The entries of a chain for what lies in model and graph directories."""

from dataclasses import replace
from pathlib import Path

from steps_py.files import converted
from steps_py.kaldi.chain import Chain, Stage
from steps_py.kaldi.graph_dir import GRAPH
from steps_py.kaldi.lang import Lang
from steps_py.kaldi.model_dir import ModelDir
from steps_py.kaldi.network_files import DESCRIPTION, WEIGHTS
from steps_py.recognition.adaptation_options import AdaptOptions
from steps_py.recognition.options import DecodeOptions, GraphOptions, SearchOptions


def with_model(head: Chain, model: ModelDir, scorer: Stage | None = None) -> Chain:
    """`head` is the chain of some features, which the model then processes and scores.

    `scorer` is for an nnet3 model, whose directory alone does not say how it is run.
    """
    stages = [*head.feature_stages, *model.feature_stages()]
    return Chain(head.audio, head.features, stages, scorer=scorer or _scorer_entry(model))


def _scorer_entry(model: ModelDir) -> Stage:
    if own := model.own_scorer:
        files = {"transitions": model.model} | {role: Path(path) for role, path in own.files.items()}
        return Stage.of(own.name, own.options, files)
    if model.network:
        files = {"transitions": model.model, "description": model.path / DESCRIPTION, "weights": model.path / WEIGHTS}
        return Stage.of("network", files=files)
    return Stage.of("gmm", files=gmm_files(model))


def gmm_files(model: ModelDir) -> dict[str, Path]:
    return {"transitions": model.model, "model": model.model}


def with_own_adaptation(chain: Chain, model: ModelDir, lang: Lang, options: DecodeOptions) -> Chain:
    """A SAT model gets the stage that finds its transforms. With --fmllr-passes 0, final.alimdl scores instead."""
    if not model.is_speaker_adapted:
        return chain
    if not options.fmllr_passes:
        return replace(chain, scorer=Stage.of("gmm", files=gmm_files(model) | {"model": model.first_pass_model}))
    settings = converted(options, dict) | {"silence": lang.value("phones/silence.csl")}
    files = {"model": model.model, "first_pass_model": model.first_pass_model}
    return replace(chain, adaptation=[Stage.of("fmllr", settings, files)])


def _word_files(lang: Lang) -> dict[str, Path]:
    return {"words": lang.path / "words.txt", "align_lexicon": lang.path / "phones/align_lexicon.int"}


def search_entry(graph: Lang, options: SearchOptions) -> Stage:
    return Stage.of("latgen", options.only_search(), {"graph": graph.path / GRAPH} | _word_files(graph))


def second_pass_entry(
    lang: Lang, model: ModelDir, options: SearchOptions, graph_options: GraphOptions, first: Chain
) -> Stage:
    files = {
        "tree": model.path / "tree",
        "model": model.model,
        "lexicon": lang.path / "L_disambig.fst",
        "disambiguation": lang.path / "phones/disambig.int",
    }
    settings = {"search": options.only_search(), "graphs": replace(graph_options, lattices=None)}
    return Stage.of("lattices", settings, files | _word_files(lang), [first])


def adapting_entry(model: ModelDir, lang: Lang, options: AdaptOptions, first_pass: Chain) -> Stage:
    files = _gmm_files_with_occupancies(model) | {"phones": lang.path / "phones.txt"}
    return Stage.of("adapting-gmm", _adaptation_settings(lang, options), files, [first_pass])


def adapted_entry(model: ModelDir, lang: Lang, options: AdaptOptions, adaptations: dict[str, Path]) -> Stage:
    """`adaptations` has a file for each owner: a speaker, or another value of --per."""
    settings = _adaptation_settings(lang, options)
    files = _gmm_files_with_occupancies(model)
    settings["owners"] = {owner: file.stem for owner, file in adaptations.items()}
    return Stage.of("adapted-gmm", settings, files | {file.stem: file for file in adaptations.values()})


def _adaptation_settings(lang: Lang, options: AdaptOptions) -> dict[str, object]:
    settings: dict[str, object] = converted(replace(options, adaptation_data=None, transform_dir=None), dict)
    settings["silence"] = lang.value("phones/silence.csl")
    return settings


def _gmm_files_with_occupancies(model: ModelDir) -> dict[str, Path]:
    return gmm_files(model) | {"occupancies": model.path / "final.occs"}


def in_noise_entry(model: ModelDir, features: Stage, options: AdaptOptions) -> Stage:
    """For the methods of adapt that go by each utterance's noise."""
    if options.method == "missing-data":
        return Stage.of("missing-data", {"sample_frequency": features.options["sample_frequency"]}, gmm_files(model))
    method: str = options.method
    if method == "vts":
        method = "vps" if options.moments == "vps" else "vts1"
    settings = {"method": method, "iterations": options.iterations, "features": features}
    return Stage.of("gmm-in-noise", settings, _gmm_files_with_occupancies(model))


def transforms_entry(archives: list[Path], for_other_speakers: Chain | None = None) -> Stage:
    files = {f"transforms{number}": archive for number, archive in enumerate(archives, 1)}
    return Stage.of("stored-transforms", files=files, inputs=[for_other_speakers] if for_other_speakers else [])


def rescoring_entry(old: Path, new: Path, lang: Lang, already_rescored: bool) -> Stage:
    settings = {"backoff_label": lang.words["#0"], "already_rescored": already_rescored}
    return Stage.of("rescore", settings, {"old": old, "new": new})
