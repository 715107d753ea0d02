"""Spells any text with ASCII letters and accents, which is all that the pictures can draw."""

import unicodedata

SLASH = "\u0338"
BAR = "\u0335"
LOW_BAR = "\u0336"


def _pairs(letters: str, spellings: str) -> dict[str, str]:
    return dict(zip(letters, spellings.split(" "), strict=True))


_LOWER_CASE = (
    _pairs("ßæœþøłđðħ\u0131", f"ss ae oe th o{SLASH} l{SLASH} d{BAR} d{BAR} h{BAR} i")
    | _pairs("абвгдеёжзийклмнопрстуф", "a b v g d e yo zh z i y k l m n o p r s t u f")
    | _pairs("хцчшщъыьэюяіїєґўђјљњћџ", "kh ts ch sh shch  y  e yu ya i yi ye g u dj j lj nj c dz")
    | _pairs("αβγδεζηθικλμνξοπρςστυφχψω", "a v g d e z i th i k l m n x o p r s s t y f ch ps o")
)
_SPELLINGS = (
    {letter.upper(): spelling.capitalize() for letter, spelling in _LOWER_CASE.items()}
    | _LOWER_CASE
    | dict.fromkeys("ĐÐ", f"D{LOW_BAR}")
    | dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2212", "-")
    | {sign: sign for sign in "…·«»“”\u2018\u2019\u2044°©"}
)


def spell(text: str) -> str:
    """Returns base characters, each followed by its combining marks; "?" where nothing fits."""
    return "".join(
        _SPELLINGS[character] if character in _SPELLINGS else _decomposed(character)
        for character in text
    )


def _decomposed(character: str) -> str:
    return "".join(
        part if part.isascii() or unicodedata.combining(part) else _SPELLINGS.get(part, "?")
        for part in unicodedata.normalize("NFKD", character)
    )
