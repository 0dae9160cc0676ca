"""Reading a file of transcripts: lines of a name and its words, or a table with or without a header."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from steps_py.console import warn
from steps_py.errors import UserError, require
from steps_py.files import read_text
from steps_py.rounding import divide_up
from steps_py.text.tables import RecordingTable, Row, cell, find_table

# Headings without case, spaces and punctuation. Of several, the earliest here counts.
_TEXT_HEADINGS = (
    *("normalizedtext", "normalisedtext", "textnormalized", "normalizedtranscription", "transcript", "transcription"),
    *("sentence", "text", "transcripts", "wrd", "words", "rawtranscription", "rawtext", "utterance", "prompt"),
    *("transkript", "transkription", "transcripción", "transcrição", "trascrizione", "texte", "texto", "testo"),
    *("tekst", "текст", "文本", "caption"),
)
_SPEAKER_HEADINGS = (
    *("speakerid", "speaker", "speakername", "spkid", "spk", "clientid", "talker"),
    *("sprecher", "locuteur", "hablante"),
)
# As Sphinx and sclite have it: the words, and then the name in brackets.
_NAME_AT_THE_END = re.compile(r"(.*)\(([^()]+)\)\s*")
_LETTERS = re.compile(r"[^\W\d]+")
_MEASUREMENT = re.compile(r"-?\d+([.,:]\d+)+")


@dataclass(frozen=True)
class Transcript:
    line: int
    name: str
    text: str
    speaker: str = ""


@dataclass(frozen=True)
class TranscriptFile:
    transcripts: list[Transcript]
    lists_a_subset: bool = False  # Common Voice keeps the clips of all its sets in one folder


def read_transcripts(path: Path, is_recording: Callable[[str], bool]) -> TranscriptFile:
    """`is_recording` tells names from other text, and so shows how the file is laid out."""
    content = read_text(require(path, "Check the path."))
    is_recording = cache(is_recording)
    lines = _plain_lines(content, is_recording)
    matched_lines = len([line for line in lines if is_recording(line.name)])
    if matched_lines == len(lines) and "\t" not in content:
        return TranscriptFile(lines)
    named_at_the_end = _lines_named_at_the_end(content)
    if len([line for line in named_at_the_end if is_recording(line.name)]) > matched_lines:
        return TranscriptFile(named_at_the_end)
    table = find_table(content, is_recording)
    # Plain lines also match the first column of a TSV, but would take all the others for words.
    if table and (len(table.matched) > matched_lines or (len(table.matched), table.delimiter) == (matched_lines, "\t")):
        return _read_table(path, table)
    return TranscriptFile(lines)


def _plain_lines(content: str, is_recording: Callable[[str], bool]) -> list[Transcript]:
    transcripts = []
    for number, line in enumerate(content.split("\n"), 1):
        if not line.strip():
            continue
        # A tab ends a name that has spaces in it.
        name, tab, words = line.strip().partition("\t")
        if not tab or not is_recording(name):
            name, *rest = line.split(None, 1)
            words = "".join(rest)
        transcripts.append(Transcript(number, name, words))
    return transcripts


def _lines_named_at_the_end(content: str) -> list[Transcript]:
    """None of them unless all lines are so."""
    transcripts = []
    for number, line in enumerate(content.split("\n"), 1):
        if match := _NAME_AT_THE_END.fullmatch(line):
            transcripts.append(Transcript(number, match[2], match[1]))
        elif line.strip():
            return []
    return transcripts


def _read_table(path: Path, table: RecordingTable) -> TranscriptFile:
    header_line, headings = _header(table)
    speaker_column = _column(headings, _SPEAKER_HEADINGS)
    text_column = _column(headings, _TEXT_HEADINGS)
    if text_column is None:
        text_column = _text_column_by_content(path, table, speaker_column)
    transcripts = []
    for row in table.rows:
        line, cells = row
        if line <= header_line or not "".join(cells).strip():
            continue
        has_spare_cells = bool(headings and "".join(cells[len(headings) :]).strip())
        if text_column is None or (has_spare_cells and text_column == len(headings) - 1):
            # Delimiters in the words were not quoted.
            text = table.delimiter.join(cells[text_column or table.name_column + 1 :]).rstrip(table.delimiter)
        elif has_spare_cells:
            raise UserError(
                f"{path}, line {line}: {len(cells)} cells under {len(headings)} headings. "
                f"Put quotation marks around a cell that has {table.delimiter!r} in it."
            )
        else:
            text = cell(row, text_column)
        speaker = "" if speaker_column is None else cell(row, speaker_column)
        transcripts.append(Transcript(line, cell(row, table.name_column), text, speaker))
    return TranscriptFile(transcripts, lists_a_subset="clientid" in headings)


def _header(table: RecordingTable) -> tuple[int, list[str]]:
    """Its line and its headings, with none for the column of names. A title may stand above it."""
    first_matched_line, _ = table.matched[0]
    for line, cells in table.rows:
        if line >= first_matched_line:
            break
        headings = [re.sub(r"[\W_]", "", heading.lower()) for heading in cells]
        if len(headings) > table.name_column and (headings[table.name_column] or table.name_column == 0):
            headings[table.name_column] = ""
            if not {*_TEXT_HEADINGS, *_SPEAKER_HEADINGS}.isdisjoint(headings):
                return line, headings
    return 0, []


def _column(headings: list[str], wanted: Sequence[str]) -> int | None:
    return next((headings.index(heading) for heading in wanted if heading in headings), None)


def _text_column_by_content(path: Path, table: RecordingTable, speaker_column: int | None) -> int | None:
    """None if all that follows the name is words."""
    columns = _filled_columns(table.matched)
    columns = {column: cells for column, cells in columns.items() if column not in (table.name_column, speaker_column)}
    measurements = [column for column, cells in columns.items() if all(_MEASUREMENT.fullmatch(text) for text in cells)]
    most_words = {column: max(_count_words(text) for text in cells) for column, cells in columns.items()}
    candidates = sorted(columns.keys() - measurements)
    if not candidates and (speaker_column is not None or len(columns) > 1):
        raise UserError(f"{path} has no column of words. Add one, with the heading `text`.")
    if len(candidates) <= 1:
        return min(candidates or columns, default=None)
    is_ragged = len({len(cells) for _, cells in table.matched}) > 1
    has_phrases = max(most_words.values()) > 1
    if is_ragged and table.name_column == 0 and not measurements and not (table.delimiter == "\t" and has_phrases):
        return None

    phrases = [column for column in candidates if most_words[column] > 1]
    sentences = [column for column in candidates if most_words[column] > 2]
    if table.delimiter == "|" and len(phrases) == 1:
        return phrases[0]
    # LJSpeech and LibriTTS repeat each sentence, with its numbers written out.
    if len(phrases) > 1 and _say_the_same(table.matched, phrases[-2], phrases[-1]):
        return phrases[-1]
    if len(sentences) == 1:
        chosen = sentences[0]
    elif phrases == candidates[:1] or (measurements and not phrases and _first_may_be_words(columns, candidates)):
        chosen = candidates[0]
    else:
        line, _ = table.matched[0]
        raise UserError(
            f"{path}, line {line}: any of the columns {', '.join(str(column + 1) for column in candidates)} could "
            "hold the words. Add a first line that names the columns, and call theirs `text`."
        )
    warn(f"{path}: the words were taken from column {chosen + 1}. To choose another, give it the heading `text`.")
    return chosen


def _count_words(text: str) -> int:
    """In scripts without spaces, two characters count as a word."""
    if text.isascii():
        return len(text.split())
    from steps_py.text.unspaced import characters_of

    return max(len(text.split()), divide_up(len(characters_of(text)), 2))


def _say_the_same(rows: list[Row], first_column: int, second_column: int) -> bool:
    """Whether in most rows the two cells share half of their words, not counting numbers."""
    alike = 0
    for row in rows:
        first = set(_LETTERS.findall(cell(row, first_column).casefold()))
        second = set(_LETTERS.findall(cell(row, second_column).casefold()))
        if second and 2 * len(first & second) >= min(len(first), len(second)):
            alike += 1
    return 2 * alike > len(rows)


def _first_may_be_words(columns: dict[int, list[str]], candidates: list[int]) -> bool:
    """Not if it has whole numbers, which may be sizes, or repeats itself more than another, as speakers do."""
    first = columns[candidates[0]]
    most_values = max(len(set(columns[column])) for column in candidates)
    return len(set(first)) == most_values and not all(text.isdigit() for text in first)


def _filled_columns(rows: list[Row]) -> dict[int, list[str]]:
    columns: dict[int, list[str]] = {}
    for _, cells in rows:
        for column, text in enumerate(cells):
            if text.strip():
                columns.setdefault(column, []).append(text.strip())
    return columns
