"""prepare-lang: phone sets, HMM topology and lexicon FSTs from a dict directory."""

import itertools
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from steps_py.errors import UserError
from steps_py.files import format_lines, write_atomically
from steps_py.jobs.digests import content_digest
from steps_py.jobs.launcher import Jobs
from steps_py.jobs.output import StepOutput
from steps_py.jobs.step import open_step
from steps_py.jobs.task import call
from steps_py.kaldi import dictionary, lang
from steps_py.kaldi.dictionary import Dictionary, Pronunciation, read_dictionary
from steps_py.kaldi.programs import run
from steps_py.options import option

POSITIONS = {"_B": "begin", "_E": "end", "_I": "internal", "_S": "singleton"}
STALE = (*lang.FILES, "G.fst", "G.carpa", "phones/silence.csl", "tmp/LG.fst")

LexiconArc = tuple[int, int, str, str, float]  # from, to, phone, word, cost


@dataclass(frozen=True)
class LangOptions:
    position_dependent_phones: bool = option(True, "Tell phones apart by their place in the word.")
    num_nonsil_states: int = option(3, "HMM states of a speech phone.", low=1)
    num_sil_states: int = option(5, "HMM states of a silence phone.", low=1)
    sil_prob: float = option(0.5, "Probability of silence between words.", low=0, high=0.99)
    share_silence_phones: bool = option(False, "Give all silence phones the same Gaussians.")


def prepare_lang(dict_dir: Path, oov: str, out: Path, options: LangOptions, jobs: Jobs) -> None:
    if all(entry.word != oov for entry in read_dictionary(dict_dir).lexicon):
        raise UserError(f"the OOV word {oov} is not in the lexicon of {dict_dir}. Add a line such as `{oov} SIL`.")
    files = [dict_dir / name for name in dictionary.FILES]
    inputs = {"dict": content_digest(files), "oov": oov}
    with open_step("prepare-lang", StepOutput(out, "words.txt", STALE, sources=files), options, inputs, jobs) as step:
        if step:
            step.keep_all(step.run_one("lang", call(build_lang, dict_dir, oov, options)).folder)


def build_lang(folder: Path, dict_dir: Path, oov: str, options: LangOptions) -> None:
    source = read_dictionary(dict_dir)
    lexicon = source.lexicon
    if options.position_dependent_phones:
        lexicon = [_with_positions(entry) for entry in lexicon]
    marks = _disambiguation_marks(lexicon)
    silence_mark = max(marks) + 1
    sets = _phone_sets(source, options) | {"disambig": [[f"#{mark}"] for mark in range(silence_mark + 1)]}
    phones = _numbered(["<eps>", *_flat([*sets["silence"], *sets["nonsilence"], *sets["disambig"]])])
    words = _numbered(["<eps>", *sorted({entry.word for entry in lexicon}), "#0", "<s>", "</s>"])

    files: dict[str, Sequence[Sequence[object]]] = {
        "phones.txt": list(phones.items()),
        "words.txt": list(words.items()),
        "oov.txt": [[oov]],
        "oov.int": [[words[oov]]],
        "phones/wdisambig.txt": [["#0"]],
        "phones/wdisambig_phones.int": [[phones["#0"]]],
        "phones/wdisambig_words.int": [[words["#0"]]],
        **_phone_files(sets, phones, options),
    }
    entries = sorted({(entry.word, *entry.phones) for entry in lexicon} | {("<eps>", source.optional_silence)})
    files["phones/align_lexicon.txt"] = [[word, word, *spelled] for word, *spelled in entries]
    files["phones/align_lexicon.int"] = [
        [words[word], words[word], *_numbers(spelled, phones)] for word, *spelled in entries
    ]
    for name, lines in files.items():
        write_atomically(folder / name, format_lines(lines))
    speech = _numbers(_flat(sets["nonsilence"]), phones)
    silence = _numbers(_flat(sets["silence"]), phones)
    write_atomically(folder / "topo", _topology(speech, silence, options))

    pause = [source.optional_silence]
    _compile(_lexicon_arcs(lexicon, pause, options.sil_prob), phones, words, folder / "L.fst")
    marked = []
    for entry, mark in zip(lexicon, marks, strict=True):
        marked.append(replace(entry, phones=(*entry.phones, f"#{mark}")) if mark else entry)
    backoff_loop = (1, 1, "#0", "#0", 0.0)
    arcs = [*_lexicon_arcs(marked, [*pause, f"#{silence_mark}"], options.sil_prob), backoff_loop]
    _compile(arcs, phones, words, folder / "L_disambig.fst")


def _flat(lines: Iterable[Sequence[str]]) -> list[str]:
    return list(itertools.chain.from_iterable(lines))


def _numbered(symbols: Iterable[str]) -> dict[str, int]:
    return {symbol: number for number, symbol in enumerate(symbols)}


def _numbers(symbols: Iterable[str], table: dict[str, int]) -> list[int]:
    return [table[symbol] for symbol in symbols]


def _compile(arcs: Iterable[LexiconArc], phones: dict[str, int], words: dict[str, int], path: Path) -> None:
    lines = [(state, target, phones[phone], words[word], cost) for state, target, phone, word, cost in arcs]
    final_state = [1]
    run(["fstcompile"], ["fstarcsort", "--sort_type=olabel"], feed=format_lines([*lines, final_state]), stdout=path)


def _with_positions(entry: Pronunciation) -> Pronunciation:
    if len(entry.phones) == 1:
        return replace(entry, phones=(f"{entry.phones[0]}_S",))
    first, *inner, last = entry.phones
    return replace(entry, phones=(f"{first}_B", *(f"{phone}_I" for phone in inner), f"{last}_E"))


def _disambiguation_marks(lexicon: Sequence[Pronunciation]) -> list[int]:
    """Homophones, and pronunciations that start another, each end in a mark of their own; 0 is none."""
    counts = Counter(entry.phones for entry in lexicon)
    prefixes = {phones[:length] for phones in counts for length in range(1, len(phones))}
    used: Counter[tuple[str, ...]] = Counter()
    marks = []
    for entry in lexicon:
        if counts[entry.phones] > 1 or entry.phones in prefixes:
            used[entry.phones] += 1
        marks.append(used[entry.phones])
    return marks


def _phone_sets(source: Dictionary, options: LangOptions) -> dict[str, list[list[str]]]:
    """The lines of the files in phones/, in the order that upstream numbers phones."""
    silent = _flat(source.silence)
    spoken = _flat(source.nonsilence)
    speech_suffixes = list(POSITIONS) if options.position_dependent_phones else [""]
    silence_suffixes = ["", *POSITIONS] if options.position_dependent_phones else [""]

    def forms(line: Sequence[str]) -> list[str]:
        found = []
        for phone in line:
            found += [phone + suffix for suffix in (silence_suffixes if phone in silent else speech_suffixes)]
        return found

    questions = [forms(line) for line in source.questions]
    if options.position_dependent_phones:
        for suffix in speech_suffixes:
            questions.append([phone + suffix for phone in spoken])
        for suffix in silence_suffixes:
            questions.append([phone + suffix for phone in silent])
    silence_roots = [silent] if options.share_silence_phones else source.silence
    return {
        "silence": [[phone] for phone in forms(silent)],
        "nonsilence": [[phone] for phone in forms(spoken)],
        "optional_silence": [[source.optional_silence]],
        "context_indep": [[phone] for phone in forms(silent)],
        "sets": [forms(line) for line in (*silence_roots, *source.nonsilence)],
        "extra_questions": questions,
    }


def _phone_files(
    sets: dict[str, list[list[str]]], phones: dict[str, int], options: LangOptions
) -> dict[str, Sequence[Sequence[object]]]:
    files: dict[str, Sequence[Sequence[object]]] = {}
    for name, lines in sets.items():
        files[f"phones/{name}.txt"] = lines
        files[f"phones/{name}.int"] = [_numbers(line, phones) for line in lines]
        if name not in ("sets", "extra_questions"):
            files[f"phones/{name}.csl"] = [[":".join(str(phones[phone]) for [phone] in lines)]]
    for extension in ("txt", "int"):
        files[f"phones/roots.{extension}"] = [
            ["not-shared not-split" if options.share_silence_phones and not position else "shared split", *line]
            for position, line in enumerate(files[f"phones/sets.{extension}"])
        ]
    if options.position_dependent_phones:
        places = {phone: POSITIONS.get(phone[-2:], "nonword") for [phone] in (*sets["silence"], *sets["nonsilence"])}
        files["phones/word_boundary.txt"] = list(places.items())
        files["phones/word_boundary.int"] = [(phones[phone], place) for phone, place in places.items()]
    return files


def _topology(speech: list[int], silence: list[int], options: LangOptions) -> str:
    """Speech runs left to right. Silence, given three states or more, moves freely among its inner ones."""

    def entry(phones: list[int], states: int, free: bool) -> Iterator[str]:
        yield f"<TopologyEntry>\n<ForPhones>\n{' '.join(map(str, phones))}\n</ForPhones>"
        for state in range(states):
            moves = {state: 0.75, state + 1: 0.25}
            if free and state < states - 1:
                moves = dict.fromkeys(range(1, states) if state else range(states - 1), 1 / (states - 1))
            transitions = " ".join(f"<Transition> {target} {share}" for target, share in moves.items())
            yield f"<State> {state} <PdfClass> {state} {transitions} </State>"
        yield f"<State> {states} </State>\n</TopologyEntry>"

    entries = [
        *entry(speech, options.num_nonsil_states, False),
        *entry(silence, options.num_sil_states, options.num_sil_states > 2),
    ]
    return "\n".join(["<Topology>", *entries, "</Topology>\n"])


def _lexicon_arcs(lexicon: Sequence[Pronunciation], pause: list[str], pause_probability: float) -> Iterator[LexiconArc]:
    """State 0 is the start, 1 lies between words, and from 2 a pause leads there."""
    exits = {1: -math.log(1 - pause_probability)}
    if pause_probability:
        exits[2] = -math.log(pause_probability)
    for target, cost in exits.items():
        yield 0, target, "<eps>", "<eps>", cost
    fresh_states = itertools.count(3)
    paths = [(1, entry.phones, entry.word, -math.log(entry.probability), exits) for entry in lexicon]
    if pause_probability:
        paths.append((2, tuple(pause), "<eps>", 0.0, {1: 0.0}))
    for state, phones, word, cost, ends in paths:
        for phone in phones[:-1]:
            following = next(fresh_states)
            yield state, following, phone, word, cost
            state = following
            word = "<eps>"
            cost = 0.0
        for target, exit_cost in ends.items():
            yield state, target, phones[-1], word, cost + exit_cost
