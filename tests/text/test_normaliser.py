import random
import unicodedata

import pytest

from steps_py.text.letter_case import Spellings
from steps_py.text.normaliser import normalise

# ruff: noqa: RUF001


def normalised(text, lexicon="", **options):
    return "\n".join(" ".join(words) for words in normalise(text.split("\n"), set(lexicon.split()), **options))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("‘We don’t sail,’ he said. 'Fine,' I said.", "WE DON'T SAIL HE SAID FINE I SAID"),
        ("wind—and rain,too;or--not… a/b (well-known) - no.yes", "WIND AND RAIN TOO OR NOT A B WELL-KNOWN NO YES"),
        ("go [door slam] [cough]. <unk>,{lip smack}no <s> </s>", "GO [DOOR_SLAM] [COUGH] <UNK> {LIP_SMACK} NO"),
        ("<i>An</i> mp3, 3.5% or $1,000 at 9:30 in the U.S.", "AN MP3 3.5% OR $1,000 AT 9:30 IN THE U.S."),
        ("„Maße“ und Masse", "MAẞE UND MASSE"),
        ("Οδός, οδός; ή η", "ΟΔΌΣ ΟΔΌΣ Ή Η"),
        ("kır kir İki iki Irmak [noise]", "KIR KİR İKİ İKİ IRMAK [NOISE]"),
        ("İzmir is in this list, I think it is", "İZMIR IS IN THIS LIST I THINK IT IS"),
        ("«\u00a0L’homme\u202f!\u00a0» ¿Qué? col·lecció", "L'HOMME QUÉ COL·LECCIÓ"),
        ("’s Avonds eet ik ĳs, auto's", "'S AVONDS EET IK IJS AUTO'S"),
        ("नमस्ते, दुनिया।", "नमस्ते दुनिया"),
        ("\u200fمی\u200cروم\u200c، كـتاب؟", "می\u200cروم كتاب"),
        ('צה"ל, გამარჯობა', 'צה"ל გამარჯობა'),
        (unicodedata.normalize("NFD", "Čtyři dvě\u00adstě ﬁn"), "ČTYŘI DVĚSTĚ FIN"),
        ("今天下雨，我用ｉPhone。", "今 天 下 雨 我 用 IPHONE"),
        ("今天 下雨 我们 不 出门", "今天 下雨 我们 不 出门"),
        ("コーヒーを飲む。", "コ ー ヒ ー を 飲 む"),
        ("น้ำดีที่สุด", "น้ำ ดี ที่ สุ ด"),
        ("안녕하세요, 세계!", "안녕하세요 세계"),
        (" ... ♪\n", "\n"),
    ],
)
def test_without_a_lexicon(text, expected):
    assert normalised(text) == expected


def test_a_language_code_overrules_the_letters():
    assert normalised("bir", language="tr-TR") == "BİR"
    assert normalised("İ is", language="en") == "İ IS"


@pytest.mark.parametrize(
    ("text", "lexicon", "expected"),
    [
        ("Get 'em, Mr. Li, come in.", "get 'em em mr. li come in in.", "get 'em mr. li come in"),
        ("'Cause it,' boys' tea.", "CAUSE 'CAUSE IT BOYS BOYS' TEA", "CAUSE IT BOYS' TEA"),
        ("Well-known, x-ray, so-so.", "WELL KNOWN X-RAY X RAY", "WELL KNOWN X-RAY SO-SO"),
        ("L’homme, aujourd'hui.", "l' homme aujourd'hui", "l' homme aujourd'hui"),
        ("Straße, οδός.", "STRASSE ΟΔΟΣ", "STRASSE ΟΔΟΣ"),
        ("MASSE, Maße.", "masse maße", "masse maße"),
        ("Essen, essen, ESSEN.", "Essen essen", "Essen essen essen"),
        ("Kır, KİR, sir.", "kır kir sır", "kır kir SİR"),
        ("Café.", unicodedata.normalize("NFD", "café"), unicodedata.normalize("NFD", "café")),
        ("研究生命起源。", "研究 研究生 生命 起源", "研究 生命 起源"),
        ("ฉันกินข้าว", "ฉัน กิน", "ฉัน กิน ข้ า ว"),
        (
            "Go, ,COMMA !sil <noise> A. go! go? go; go:",
            "GO ,COMMA !SIL <NOISE> A A.",
            "GO ,COMMA !SIL <NOISE> A. GO GO GO GO",
        ),
    ],
)
def test_with_a_lexicon(text, lexicon, expected):
    assert normalised(text, lexicon) == expected


@pytest.mark.parametrize(
    ("text", "lexicon"),
    [
        (',COMMA "QUOTE A. .PERIOD ,COMMA A. A. A. SO- *SO* SO-SO <NOISE>', ',COMMA "QUOTE A. .PERIOD SO <NOISE>'),
        ("a A @ a: r\\ 4 Z", "a A @ a: r\\ 4"),
        ("<lY >n $ms", "<lY >n $ms"),
        ("O'SO SO-SO", "O' SO"),
        ("今天 下雨 今天 下雨 天下", "今天 下雨 天 下"),
    ],
)
def test_text_that_follows_its_lexicon_is_left_alone(text, lexicon):
    assert normalised(text, lexicon) == text


def test_an_ambiguous_word_is_not_guessed():
    assert Spellings({"Ab", "aB"}).find("AB") is None


def test_normalising_twice_or_another_unicode_form_changes_nothing():
    rng = random.Random(0)
    pieces = [*'aBßéςıİ7 ,.—«"', "  ", "l'a", "[a b]", "कि", "\u200c"]
    for _ in range(300):
        text = "".join(rng.choices(pieces, k=12))
        once = normalised(text, language="de")
        assert normalised(once, language="de") == once, text
        assert normalised(unicodedata.normalize("NFD", text), language="de") == once, text


def test_a_long_row_of_initials_takes_no_quadratic_time():
    [words] = normalise(["a." * 20_000 + "bb"])
    assert words == [*["A"] * 20_000, "BB"]


def test_an_armenian_question_mark_stands_inside_its_word():
    assert normalise(["ինչպե՞ս"]) == [["ԻՆՉՊԵՍ"]]
