"""Systems of version 1, which listed the steps to run where there now is a chain."""

from dataclasses import dataclass, replace
from pathlib import Path

from steps_py.files import converted, read_versioned
from steps_py.kaldi.chain import Chain, Setting, Stage, with_dictionary_files
from steps_py.kaldi.lang import Lang
from steps_py.kaldi.model_dir import ModelDir
from steps_py.recognition.adaptation_options import AdaptOptions
from steps_py.recognition.options import DecodeOptions, GraphOptions
from steps_py.steps.decoding import entries
from steps_py.steps.decoding.earlier import with_second_pass


@dataclass(frozen=True)
class _Member:
    """One way from audio to lattices. Paths are relative to the system."""

    audio: list[Stage]
    features: Stage
    model: str
    graph: str
    search: Stage
    adaptation: Stage | None
    setting: Setting
    guide: "_Member | None" = None  # the stored name for a first system, in whose lattices this one searches
    graph_options: Stage | None = None


@dataclass(frozen=True)
class _Members:
    members: list[_Member]
    combination: Stage | None
    setting: Setting


def chain_of_version_1(path: Path) -> Chain:
    system = read_versioned(path, _Members, version=1)
    members = [_chain_of(member, path.resolve().parent) for member in system.members]
    if not system.combination:
        return replace(members[0], setting=system.setting)
    return Chain(decoder=replace(system.combination, inputs=members), setting=system.setting)


def _chain_of(member: _Member, directory: Path) -> Chain:
    audio = []
    for stage in member.audio:
        folders = {role: str(directory / folder) for role, folder in stage.files.items()}
        audio.append(with_dictionary_files(Stage(stage.name, stage.options | folders)))
    model = ModelDir(directory / member.model)
    lang = Lang(directory / member.graph)
    options = converted(member.search.options, DecodeOptions)

    unadapted = entries.with_model(Chain(audio, [member.features]), model)
    chain = entries.with_own_adaptation(unadapted, model, lang, options)
    if member.guide and member.graph_options:
        graph_options = converted(member.graph_options.options, GraphOptions)
        decoder = entries.second_pass_entry(lang, model, options, graph_options, _chain_of(member.guide, directory))
    else:
        decoder = entries.search_entry(lang, options)
    chain = replace(chain, decoder=decoder)
    if member.adaptation:
        chain = with_second_pass(chain, model, lang, converted(member.adaptation.options, AdaptOptions))
    return replace(chain, setting=member.setting)
