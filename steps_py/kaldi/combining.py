"""One path for each utterance, from the lattices of several systems."""

from pathlib import Path

from steps_py.algorithms.rover import Word, rover
from steps_py.files import format_lines, read_fields
from steps_py.kaldi.chain import Setting
from steps_py.kaldi.programs import reading, run
from steps_py.kaldi.tables import Table, read_scp, read_table, write_table

COMBINED = "combined.ark"
COMBINED_INDEX = "combined.scp"
Paths = dict[str, list[int]]


def comparable_settings(method: str, settings: list[Setting]) -> list[Setting]:
    """Each system is weighted as its scoring chose, but map compares scores, which takes one weight for all."""
    return [settings[0]] * len(settings) if method == "map" else settings


def index_lattices(folder: Path, lattices: str, setting: Setting) -> Table:
    """Copy the lattices of this specifier at their weights, and say where each is.

    Without their alignments, lattices of any models and frame rates can be joined.
    """
    run(
        ["lattice-rmali", lattices, "ark:-"],
        ["lattice-scale", f"--inv-acoustic-scale={setting.lm_weight}", "ark:-", "ark:-"],
        ["lattice-add-penalty", f"--word-ins-penalty={setting.penalty}", "ark:-", "ark,scp:lat.ark,lat.scp"],
        cwd=folder,
    )
    return read_scp(folder / "lat.scp", folder)


def combine_lattices(folder: Path, tables: list[Table], method: str, alpha: float, gap_confidence: float) -> list[str]:
    """Write COMBINED from each system's indexed lattices, and return its utterances. The numbers are ROVER's."""
    of_any_system: Table = {}
    for table in tables:
        of_any_system |= table
    if not of_any_system:
        (folder / COMBINED).touch()
        return []
    # A system that lacks an utterance borrows another's lattice, since Kaldi's programs go by the first's keys.
    sources = [f"scp:{write_table(folder / f'{n}.scp', of_any_system | table)}" for n, table in enumerate(tables)]

    paths: Paths = {}
    if method == "map":
        best = [_best_paths(folder, source) for source in sources]
        for key in of_any_system:
            _, paths[key] = min(system[key] for system in best if key in system)
    elif method == "mbr":
        joined = f"ark:{reading(['lattice-combine', *sources, 'ark:-'])}"
        for key, words in _surest_words(folder, joined).items():
            paths[key] = [word for word, _ in words]
    else:
        systems = [_surest_words(folder, source) for source in sources]
        for key in of_any_system:
            votes = [system[key] for system, table in zip(systems, tables, strict=True) if key in table]
            paths[key] = rover(votes, alpha, gap_confidence)
    _write_paths(folder, paths)
    return sorted(of_any_system)


def _best_paths(folder: Path, lattices: str) -> dict[str, tuple[float, list[int]]]:
    """The cost and the words of each."""
    outputs = [f"ark,t:{folder / name}" for name in ("words", "graph", "acoustic")]
    run(["lattice-1best", lattices, "ark:-"], ["nbest-to-linear", "ark:-", "ark:/dev/null", *outputs])
    graph_costs = read_table(folder / "graph")
    acoustic_costs = read_table(folder / "acoustic")
    best = {}
    for key, words in read_table(folder / "words").items():
        best[key] = float(graph_costs[key]) + float(acoustic_costs[key]), [int(word) for word in words.split()]
    return best


def _surest_words(folder: Path, lattices: str) -> dict[str, list[Word]]:
    """The words of least expected error, with their posteriors."""
    run(["lattice-mbr-decode", lattices, f"ark,t:{folder}/words", "ark:/dev/null", f"ark,t:{folder}/slots"])
    found: dict[str, list[Word]] = {key: [] for key, *_ in read_fields(folder / "words")}
    for key, slots in read_table(folder / "slots").items():
        # A slot is `[ word posterior word posterior ... ]`, the likeliest first.
        for slot in slots.split("[")[1:]:
            word, posterior = slot.split()[:2]
            if word != "0":
                found[key].append((int(word), float(posterior)))
    return found


def _write_paths(folder: Path, paths: Paths) -> None:
    """Lattices of one path each, so that scoring needs no other way in."""
    no_cost = "0,0,"
    entries = []
    for key, words in sorted(paths.items()):
        arcs = format_lines((state, state + 1, word, no_cost) for state, word in enumerate(words))
        entries.append(f"{key}\n{arcs}{len(words)} {no_cost}\n\n")
    run(["lattice-copy", "ark:-", f"ark,scp:{COMBINED},{COMBINED_INDEX}"], feed="".join(entries), cwd=folder)
