"""The word lists of sentence segmentation."""

import re

from summarizer.text.word_classes import parse_word_set

INCOMPLETE_ENDINGS = parse_word_set("the a an of to in on at by for with from and or but that not")
"""A line that ends in one of these, without punctuation, continues on the next line."""
FUNCTION_WORDS = INCOMPLETE_ENDINGS | parse_word_set("he she it they we this there")
NUMBER_WORDS = ("two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")

_PREFIXES = parse_word_set(
    "prof rev hon sen rep gov pres gen col maj capt adm det insp supt lieut e.g i.e cf v vs approx"
)
_SUFFIXES = parse_word_set("jr sr st rd ltd inc co corp bros ave dept al etc")
_NUMBER_PREFIXES = parse_word_set("no vol fig sec art para")
_CONTRACTED_TITLE = re.compile(
    r"[B-DF-HJ-NP-TV-XZ][b-df-hj-np-tv-xz]{1,3}(?<!mm)(?<!hh)|m[rs]s?|dr"
)
_ABBREVIATION = re.compile(r"(?:[a-z]{1,2}\.)+[a-z]|[a-z]|[b-df-hj-np-tv-xz]{2,4}")


def is_prefix_abbreviation(word: str) -> bool:
    """Whether `word` precedes what it modifies. A title without vowels (Sgt) needs no entry."""
    lowercase = word.lower()
    if lowercase in _PREFIXES or (word.istitle() and lowercase.removesuffix("s") in _PREFIXES):
        return True
    normalized = word.title() if word.isupper() and lowercase in ("mr", "mrs", "dr") else word
    return lowercase not in _SUFFIXES and bool(_CONTRACTED_TITLE.fullmatch(normalized))


def may_precede_number(word: str) -> bool:
    """Whether `word` may be an abbreviation before a number: "Fig. 3", "pp. 12", "Sept. 5"."""
    is_short_name = word.istitle() and len(word) <= 4
    return is_short_name or word.lower() in _NUMBER_PREFIXES or is_abbreviation(word)


def is_abbreviation(word: str) -> bool:
    """Whether the period after `word` may belong to it, and may also end a sentence."""
    if word.isupper() and word.isalpha() and len(word) > 1:  # BBC
        return word.lower() in _SUFFIXES
    return word.lower() in _SUFFIXES or bool(_ABBREVIATION.fullmatch(word.lower()))
