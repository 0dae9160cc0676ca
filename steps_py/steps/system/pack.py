"""pack: copy all that made a scored decode into a directory that transcribe can use anywhere."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from steps_py.console import say
from steps_py.errors import UserError, require
from steps_py.files import digest, write_atomically, write_json
from steps_py.jobs.record import FOLDER as HIDDEN
from steps_py.jobs.record import content_digest, read_record
from steps_py.jobs.step import Output, open_step
from steps_py.kaldi import chain as chains
from steps_py.kaldi import model_dir
from steps_py.kaldi.chain import Stage, read_chain
from steps_py.kaldi.lang import Lang
from steps_py.steps.data.feature_options import KINDS
from steps_py.steps.lang.utterance_graphs import lattices_digest
from steps_py.steps.scoring import result
from steps_py.steps.system.description import FILE, Description, Member

_GRAPH_FILES = ("HCLG.fst", "words.txt", "phones.txt", "num_pdfs", "phones/silence.csl", "phones/align_lexicon.int")


def pack(decodes: Sequence[Path], out: Path) -> None:
    """Of several decodes of one dev set, the one with the fewest errors."""
    results = {decode: _result(decode) for decode in decodes}
    if len({outcome.rate.words for outcome in results.values()}) > 1:
        raise UserError("the decodes are of different data, so none can be called the best. Give those of one dev set.")
    best = min(results, key=lambda decode: results[decode].rate.errors)
    decoder, packer = read_chain(best).decoder, _Packer()
    combination = decoder if decoder and decoder.name != "latgen" else None
    sources = [best / path for role, path in combination.files.items() if role != "words"] if combination else [best]
    members = [*map(packer.member, sources)]
    description = Description(
        results[best].system, members, combination and replace(combination, files={}), results[best].setting
    )
    inputs = {"description": digest(description), "files": content_digest(packer.files.values())}
    with open_step("pack", Output(out, FILE, sources=[*decodes, *packer.files.values()]), {}, inputs) as step:
        if step:
            for name, source in packer.files.items():
                shutil.copyfile(source, write_atomically(step.staging / name, b""))
            write_json(step.staging / FILE, description)
            say(f"{out} holds {description.name}")
    result.warn_if_useless(results[best])


def _result(decode: Path) -> result.Result:
    return result.read_result(require(decode / result.FILE, "Give a scored decode, whose weights are then used."))


class _Packer:
    def __init__(self) -> None:
        self.files: dict[str, Path] = {}
        self._folders: dict[Path, str] = {}

    def _take(self, kind: str, directory: Path, names: Sequence[str]) -> str:
        folder = self._folders.setdefault(directory.resolve(), f"{kind}{len(self._folders) + 1}")
        self.files |= {f"{folder}/{name}": directory / name for name in names if (directory / name).is_file()}
        return folder

    def member(self, decode: Path) -> Member:
        chain, record = read_chain(decode), read_record(decode)
        last = chain.adaptation[-1] if record and record.step == "adapt" else None
        is_network = chain.scorer is not None and chain.scorer.name == "nnet"
        obstacles = {
            "was not made by decode or adapt": not record or record.step not in ("decode", "adapt") or not chain.scorer,
            "has features that make-feats did not make": len(chain.features) != 1
            or chain.features[0].name not in KINDS,
            "has compensated features": any(
                s.name not in ("cmvn", "deltas", "splice", "transform") for s in chain.feature_stages
            ),
            "has a network on fMLLR features": is_network and bool(chain.adaptation),
            "was adapted to transcripts": bool(last and last.options.get("supervised")),
            "was adapted on other data or by a table": bool(
                last
                and (last.options.get("adaptation_data") or last.options.get("per", "all") not in ("speaker", "all"))
            ),
        }
        if found := [obstacle for obstacle, applies in obstacles.items() if applies]:
            raise UserError(f"{decode} {found[0]}, so it cannot be packed.")
        assert record and chain.scorer and chain.decoder
        model = (decode / next(iter(chain.scorer.files.values()))).parent
        if model_dir.ModelDir(model).digest() != record.inputs["model"]:
            raise UserError(f"{model} has changed since {decode} was made. Decode again.")
        graph = require(decode / chain.decoder.files["graph"], "Make the graph again.").parent
        guide, graph_options = self._guide(graph)
        first_pass = next((stage.options for stage in chain.adaptation if stage.name == "fmllr"), chain.decoder.options)
        return Member(
            [*map(self._front_end, chain.audio)],
            chain.features[0],
            self._take("model", model, [*model_dir.FILES, chains.FILE]),
            self._take("graph", graph, Lang(graph).file_names if guide else _GRAPH_FILES),
            Stage("decode", first_pass if last else record.options),
            last and Stage("adapt", record.options | {"transform_dir": None}),
            _result(decode).setting,
            guide,
            graph_options,
        )

    def _guide(self, graph: Path) -> tuple[Member | None, Stage | None]:
        if not (made := read_chain(graph).decoder) or not (record := read_record(graph)):
            return None, None
        source = graph / made.files["decode"]
        if lattices_digest(source, _result(source).setting) != record.inputs["lattices"]:
            raise UserError(f"{source} has changed since {graph} was made. Make it and decode again.")
        return self.member(source), Stage("make-graph", made.options | {"lattices": None})

    def _front_end(self, stage: Stage) -> Stage:
        if "dictionary" not in stage.options:
            return stage
        source = require(Path(stage.options["dictionary"]), "Run make-exemplars again.")
        names = sorted(path.name for path in source.iterdir() if path.name != HIDDEN)
        options = {name: value for name, value in stage.options.items() if name not in ("dictionary", "device")}
        return Stage(stage.name, options, {"dictionary": self._take("exemplars", source, names)})
