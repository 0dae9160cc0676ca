"""Where the words and tags of written language begin and end. Nothing here depends on a lexicon."""

import unicodedata

import regex

_TAG = regex.compile(r"\[[^\[\]]{1,100}\]|<[^<>\s][^<>]{0,99}>|\{[^{}]{1,100}\}|\+\+\w{1,100}\+\+")
_TAG_START = regex.compile(r"[\[<{]")
# What stands between spaces. Those inside a tag do not count.
_CHUNK = regex.compile(rf"(?:{_TAG.pattern}|\S)+")

# Signs such as % and $ are spoken, so they stay and show up as unknown words.
_LETTERS = r"[\p{L}\p{M}\p{N}\p{Sc}%&+=@#°§]+"
# Apostrophe, hyphen, underscore, Catalan's middle dot, the joiners of Persian and Indic scripts, and Hebrew's marks.
_JOINER = r"['\-_\u00b7\u200c\u200d\u05f3\u05f4]+|(?<=\d)[.,:/](?=\d)|(?<=\p{Hebrew})\"(?=\p{Hebrew})"
_INITIALS = r"(?:\p{LC}\.){2,10}(?![\p{L}\p{N}])"
_WORD = rf"'?{_LETTERS}(?:(?:{_JOINER}){_LETTERS})*['\u05f3]?"
_TOKEN = regex.compile(rf"{_TAG.pattern}|{_INITIALS}|{_WORD}")

_SPEECH_IN_SINGLE_QUOTES = regex.compile(r"(?<![\w'])['\u2018](\w.{0,1000}?)(?<=\S)['\u2019](?!\w)")
_OPENING_QUOTE = regex.compile(r"(?<!\w)\u2018")
_APOSTROPHE = regex.compile(r"[\u2018\u2019\u02bc]|(?<=\w)[`\u00b4](?=\w)")
_DASH = regex.compile(r"--+|\u200b")  # and the space of no width
_HYPHEN = regex.compile(r"[\u2010\u2011\u05be]")
# Marks of direction and hyphenation, Arabic's stretching stroke, Armenian's marks within words, and subtitles' italics.
_UNSPOKEN = regex.compile(r"(?![\u200b-\u200d])\p{Cf}|[\u0640\u055b\u055c\u055e\ufe00-\ufe0f]|</?[ib]>")
# Ligatures and letters of other widths. NFKC on everything would also take Thai vowels apart.
_PRESENTATION_FORMS = regex.compile(r"[\u0132\u0133\ufb00-\ufdff\ufe70-\ufefc\uff00-\uffef]+")


def is_tag(token: str) -> bool:
    """Such as [door slam], <noise>, {cough} or ++BREATH++."""
    return _TAG.fullmatch(token) is not None


def chunks(line: str) -> list[str]:
    return _CHUNK.findall(line) if _TAG_START.search(line) else line.split()


def without_single_quotes(line: str) -> str:
    """Only a pair tells them from the apostrophes of 'em and boys'."""
    return _SPEECH_IN_SINGLE_QUOTES.sub(r"\1", line)


def in_plain_characters(text: str) -> str:
    """With one character for each set of look-alikes, and none of the invisible ones."""
    text = _PRESENTATION_FORMS.sub(lambda match: unicodedata.normalize("NFKC", match[0]), _UNSPOKEN.sub("", text))
    text = _APOSTROPHE.sub("'", _OPENING_QUOTE.sub("", text))
    return unicodedata.normalize("NFC", _HYPHEN.sub("-", text))


def tokens(chunk: str) -> list[str]:
    """Its tags and words. A word keeps an apostrophe at either end."""
    return _TOKEN.findall(_DASH.sub(" ", in_plain_characters(chunk)))
