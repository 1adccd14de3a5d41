"""The Porter stemmer with NLTK's extensions, as in `rouge-score`.

The models were trained on these stems, so they must not change. Importing NLTK costs each process a
second and 100 MB, and Snowball's `porter` lacks the extensions. The steps are numbered as in
M. F. Porter, "An algorithm for suffix stripping" (1980). A test compares the stems with NLTK's.
"""

from functools import lru_cache

_MIN_STEMMED_LENGTH = 4
_IRREGULAR_STEMS = {
    "skies": "sky", "dying": "die", "lying": "lie", "tying": "tie", "news": "news",
    "innings": "inning", "inning": "inning", "outings": "outing", "outing": "outing",
    "cannings": "canning", "canning": "canning", "howe": "howe",
    "proceed": "proceed", "exceed": "exceed", "succeed": "succeed",
}  # fmt: skip

# Each table maps a suffix to its replacement. Only the first suffix that matches is considered.
_STEP_2_RULES = {
    "ational": "ate", "tional": "tion", "enci": "ence", "anci": "ance", "izer": "ize",
    "bli": "ble", "alli": "al", "entli": "ent", "eli": "e", "ousli": "ous", "ization": "ize",
    "ation": "ate", "ator": "ate", "alism": "al", "iveness": "ive", "fulness": "ful",
    "ousness": "ous", "aliti": "al", "iviti": "ive", "biliti": "ble", "fulli": "ful",
}  # fmt: skip
_STEP_3_RULES = {
    "icate": "ic", "ative": "", "alize": "al", "iciti": "ic", "ical": "ic", "ful": "", "ness": "",
}  # fmt: skip
_STEP_4_RULES = dict.fromkeys(
    "al ance ence er ic able ible ant ement ment ent ou ism ate iti ous ive ize".split(), ""
)


@lru_cache(maxsize=1 << 18)
def stem_word(word: str) -> str:
    """Return the stem of `word`, which is lowercase. Words of up to 3 characters are unchanged."""
    if len(word) < _MIN_STEMMED_LENGTH:
        return word
    if word in _IRREGULAR_STEMS:
        return _IRREGULAR_STEMS[word]
    word = _replace_final_y(_strip_verb_suffix(_strip_plural(word)))
    word = _replace_suffix(_reduce_double_suffix(word), _STEP_3_RULES, min_measure=1)
    return _normalize_ending(_strip_derivational_suffix(word))


def _classify_letters(word: str) -> str:
    """Return `v` for each vowel and `c` for each consonant. `y` is a vowel after a consonant."""
    classes = ""
    for letter in word:
        classes += "v" if letter in "aeiou" or (letter == "y" and classes[-1:] == "c") else "c"
    return classes


def _compute_measure(stem: str) -> int:
    """Porter's m: the number of vowel-consonant transitions."""
    return _classify_letters(stem).count("vc")


def _ends_in_short_syllable(stem: str) -> bool:
    classes = _classify_letters(stem)
    return classes == "vc" or (classes.endswith("cvc") and stem[-1] not in "wxy")


def _replace_suffix(word: str, rules: dict[str, str], *, min_measure: int) -> str:
    for suffix, replacement in rules.items():
        if word.endswith(suffix):
            stem = word.removesuffix(suffix)
            return stem + replacement if _compute_measure(stem) >= min_measure else word
    return word


def _strip_plural(word: str) -> str:
    """Step 1a."""
    if word.endswith("sses") or (word.endswith("ies") and len(word) != 4):
        return word[:-2]
    return word if word.endswith("ss") else word.removesuffix("s")


def _strip_verb_suffix(word: str) -> str:
    """Step 1b: -ed and -ing."""
    if word.endswith("ied"):
        return word[:-1] if len(word) == 4 else word[:-2]
    if word.endswith("eed"):
        return word[:-1] if _compute_measure(word[:-3]) else word
    stem = word.removesuffix("ed" if word.endswith("ed") else "ing")
    if stem == word or "v" not in (classes := _classify_letters(stem)):
        return word
    if stem.endswith(("at", "bl", "iz")):
        return f"{stem}e"
    if stem.endswith(2 * stem[-1]) and classes[-1] == "c":
        return stem if stem[-1] in "lsz" else stem[:-1]
    return f"{stem}e" if _compute_measure(stem) == 1 and _ends_in_short_syllable(stem) else stem


def _replace_final_y(word: str) -> str:
    """Step 1c."""
    if word.endswith("y") and len(word) > 2 and _classify_letters(word)[-2] == "c":
        return f"{word[:-1]}i"
    return word


def _reduce_double_suffix(word: str) -> str:
    """Step 2."""
    if word.endswith("alli") and _compute_measure(word[:-4]):
        word = word[:-2]  # The result may match another rule: -ationalli, -ational, -ate.
    if word.endswith("logi"):
        return word[:-1] if _compute_measure(word[:-3]) else word
    return _replace_suffix(word, _STEP_2_RULES, min_measure=1)


def _strip_derivational_suffix(word: str) -> str:
    """Step 4."""
    rules = {"ion": ""} if word.endswith(("sion", "tion")) else _STEP_4_RULES
    return _replace_suffix(word, rules, min_measure=2)


def _normalize_ending(word: str) -> str:
    """Step 5: a final -e, then a final -ll."""
    if word.endswith("e"):
        measure = _compute_measure(stem := word[:-1])
        if measure > 1 or (measure == 1 and not _ends_in_short_syllable(stem)):
            word = stem
    return word[:-1] if word.endswith("ll") and _compute_measure(word[:-1]) > 1 else word
