"""The chain of a finished decode, for the steps that build on one."""

from dataclasses import replace
from pathlib import Path

from steps_py.errors import UserError
from steps_py.files import converted
from steps_py.jobs.digests import joint_digest
from steps_py.jobs.record import read_record
from steps_py.kaldi.chain import Chain, Setting, Stage, read_chain
from steps_py.kaldi.graph_dir import UTTERANCE_GRAPHS
from steps_py.kaldi.lang import Lang
from steps_py.kaldi.model_dir import ModelDir, numbered_files
from steps_py.recognition.adaptation_options import AdaptOptions
from steps_py.recognition.options import DecodeOptions, GraphOptions, SearchOptions
from steps_py.steps.decoding import entries
from steps_py.steps.provenance import archives_digest, has_other_lattices
from steps_py.steps.scoring.result import setting_of

# The stages that a model adds to its features.
_PROCESSING = ("cmvn", "deltas", "splice", "transform")


def chain_of_decode(decode: Path) -> Chain:
    """With the weights that its scoring chose. It is empty if another tool made the decode."""
    chain = Chain() if has_other_lattices(decode) else read_chain(decode)
    if chain.version == 1:
        try:
            chain = _from_version_1(chain)
        except (UserError, KeyError):  # what it was made from is gone, or was not written down
            chain = Chain()
    return replace(chain, setting=setting_of(decode))


def lattices_digest(decode: Path, setting: Setting) -> str:
    return joint_digest(archives_digest(decode), setting)


def first_system_of(graph_dir: Path) -> Path | None:
    """The decode from which `make-graph --lattices` made these graphs."""
    made = read_chain(graph_dir).decoder if (graph_dir / UTTERANCE_GRAPHS).exists() else None
    return Path(made.files["decode"]) if made else None


def decoder_entry(graph_dir: Path, model: ModelDir, options: SearchOptions) -> Stage:
    first = first_system_of(graph_dir)
    if not first:
        return entries.search_entry(Lang(graph_dir), options)
    made = read_chain(graph_dir).decoder
    record = read_record(graph_dir)
    assert made
    is_there = (first / "num_jobs").exists()
    if record and is_there and not record.has_input("lattices", lattices_digest(first, setting_of(first))):
        raise UserError(f"{first} has changed since {graph_dir} was made from it. Run make-graph again.")
    graph_options = converted(made.options, GraphOptions)
    return entries.second_pass_entry(Lang(graph_dir), model, options, graph_options, chain_of_decode(first))


def adaptation_from(transform_dir: Path, for_other_speakers: Chain | None = None) -> Stage:
    """The transforms of a SAT decode can be found again on new audio. Those of alignments can only be kept."""
    chain = chain_of_decode(transform_dir) if (transform_dir / "lat.1.gz").exists() else Chain()
    if chain.adaptation:
        return Stage.of("transforms-of", inputs=[replace(chain, setting=None)])
    archives = numbered_files(transform_dir, "trans.{}", "Is it from a SAT model?")
    return entries.transforms_entry(archives, for_other_speakers)


def with_second_pass(first: Chain, model: ModelDir, lang: Lang, options: AdaptOptions) -> Chain:
    """The chain of `adapt` after a first pass with the same features, model and graph."""
    assert first.decoder
    if options.method in ("vts", "pmc", "missing-data"):
        scorer = entries.in_noise_entry(model, first.features[0], options)
    else:
        scorer = entries.adapting_entry(model, lang, options, first)
    search = converted(options.only_search(), dict)
    if first.decoder.name == "lattices":  # that stage has other options beside those of its search
        decoder = replace(first.decoder, options=first.decoder.options | {"search": search})
    else:
        decoder = replace(first.decoder, options=search)
    adaptation = [Stage.of("transforms-of", inputs=[first])] if first.adaptation else []
    return replace(first, adaptation=adaptation, scorer=scorer, decoder=decoder)


def _from_version_1(old: Chain) -> Chain:
    """Version 1 named the model, the graph and the options of each pass, but not how the passes hang together."""
    if not old.decoder:
        return Chain()
    incomplete_decoder = Stage(old.decoder.name).as_incomplete()
    # Of several rescorings only the last was named, and the graph as seen from the decode before.
    is_rescored = "new" in old.decoder.files
    if not old.scorer:
        return Chain(decoder=incomplete_decoder if is_rescored else _combination_of_version_1(old.decoder))
    if old.scorer.name == "posteriors":
        return Chain(scorer=old.scorer, decoder=incomplete_decoder)

    any_model_file = next(iter(old.scorer.files.values()))
    model = ModelDir(Path(any_model_file).parent)
    head = replace(old, feature_stages=[stage for stage in old.feature_stages if stage.name not in _PROCESSING])
    chain = entries.with_model(head, model)
    passes = {stage.name: stage.options for stage in old.adaptation}
    fmllr = passes.pop("fmllr", None)
    learned_elsewhere = any(options.get("supervised") or options.get("adaptation_data") for options in passes.values())
    if is_rescored or learned_elsewhere or (model.network and old.adaptation):
        return replace(chain, decoder=incomplete_decoder)

    lang = Lang(Path(old.decoder.files["graph"]).parent)
    without_fmllr = old.decoder.options | {"fmllr_passes": 0}
    options = converted(fmllr or without_fmllr, DecodeOptions)
    chain = entries.with_own_adaptation(chain, model, lang, options)
    chain = replace(chain, decoder=decoder_entry(lang.path, model, options))
    for method, settings in passes.items():
        adapt_options = converted(old.decoder.options | settings | {"method": method}, AdaptOptions)
        chain = with_second_pass(chain, model, lang, adapt_options)
    return chain


def _combination_of_version_1(old: Stage) -> Stage:
    members = [chain_of_decode(Path(path)) for role, path in old.files.items() if role != "words"]
    return Stage.of(old.name, old.options, {"words": Path(old.files["words"])}, members)
