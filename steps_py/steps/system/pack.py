"""pack: copy a scored decode's chain, and the files that it names, into a directory that can be used anywhere."""

from collections.abc import Sequence
from pathlib import Path

from steps_py.console import say
from steps_py.errors import UserError, require
from steps_py.files import digest, write_json
from steps_py.jobs.launcher import Jobs
from steps_py.jobs.output import StepOutput
from steps_py.jobs.step import open_step
from steps_py.kaldi.chain import Chain
from steps_py.steps.decoding.earlier import chain_of_decode
from steps_py.steps.provenance import Freshness
from steps_py.steps.scoring import result
from steps_py.steps.system.description import FILE, SystemDescription


def pack(decodes: Sequence[Path], out: Path) -> None:
    """Of several decodes of one dev set, the one with the fewest errors."""
    freshness = Freshness()
    results = {}
    for decode in decodes:
        scored = require(decode / result.FILE, "Give a scored decode, whose weights are then used.")
        freshness.require_score(decode)
        results[decode] = result.read_result(scored)
    if len({outcome.rate.words for outcome in results.values()}) > 1:
        raise UserError("the decodes are of different data, so none can be called the best. Give those of one dev set.")
    best = min(results, key=lambda decode: results[decode].rate.errors)
    result.warn_if_useless(results[best])

    chain = chain_of_decode(best)
    places = _places_in_system(chain)
    packed = chain.with_paths(lambda path: places[path])
    description = SystemDescription(results[best].system)
    output = StepOutput(out, FILE, sources=[*decodes, *places])
    inputs = {"description": digest([description, packed])}
    with open_step("pack", output, {}, inputs, Jobs(), check=lambda: _check_runs(chain, best)) as step:
        if not step:
            return
        for source, place in places.items():
            step.copy_file(Path(source), place)
        packed.write(step.staging)
        write_json(step.staging / FILE, description)
        say(f"{out} holds {description.name}")


def _places_in_system(chain: Chain) -> dict[str, str]:
    """Where each file goes. Those from one folder stay together, in a numbered folder that is named after it."""
    folders: dict[Path, str] = {}
    places = {}
    for stage in chain.all_stages():
        for name in stage.files.values():
            path = require(Path(name), "The decode was made with it, so it cannot be packed without.")
            folder = folders.setdefault(path.parent, f"{len(folders) + 1}-{path.parent.name}")
            places[name] = f"{folder}/{path.name}"
    return places


def _check_runs(chain: Chain, decode: Path) -> None:
    from steps_py.recognition.recogniser import Recogniser

    try:
        Recogniser(chain, "cpu").close()
    except UserError as error:
        raise UserError(
            f"{decode} cannot be packed: {str(error).rstrip('.')}. Make its features and the decode with this release "
            "of steps-py, in new directories."
        ) from None
