"""The word count that length limits use, including for scripts that have no spaces."""

import re

HAN_AND_KANA = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
THAI_AND_RELATED = "\u0e00-\u109f\u1780-\u17ff"  # Also Lao, Tibetan, Myanmar and Khmer.
# One word's characters, where no space or final punctuation marks its end.
_UNSPACED_WORD = re.compile(
    rf"(?:[{HAN_AND_KANA}]{{2}}|[{THAI_AND_RELATED}]{{4}})(?=[^\s.,!?。．！？)）」』”\"])"
)


def count_words(text: str) -> int:
    """Count the space-separated words of `text`.

    Two Chinese or Japanese characters count as one word, as do four of Thai or a related script.
    """
    word_count = len(text.split())
    return word_count if text.isascii() else word_count + len(_UNSPACED_WORD.findall(text))
