"""Validation of the Python containers that hold several texts, or the sentences of one."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from summarizer.errors import InputError
from summarizer.text.document import Text

_SENTENCE_BOUNDARY = re.compile(r"[a-z]{3}[.!?][\"”’]?\s+[\"“‘]?[A-Z]")
_MIN_DOCUMENT_SENTENCES = 3


def iterate_texts(texts: Iterable[Any]) -> Iterator[Text]:
    """Iterate over `texts`, or raise InputError if that would yield characters or column names."""
    if isinstance(texts, str | bytes):
        raise InputError("texts must be an iterable of texts. For one string, call summarize.")
    if hasattr(texts, "columns") or isinstance(texts, Mapping):
        raise InputError(
            f"texts must be an iterable of texts, not a {type(texts).__name__}. "
            "Pass one column, such as texts['text']."
        )
    if not isinstance(texts, Iterable):
        raise InputError(f"texts must be an iterable of texts, not {type(texts).__name__}.")
    # pandas holds each value of a list column as an array.
    return (text.tolist() if isinstance(text, np.ndarray) else text for text in texts)


def check_sentence_list(text: Text) -> None:
    """Raise InputError if `text` is a list in which most items are documents, not sentences."""
    if not isinstance(text, list | tuple):
        return
    document_count = sum(
        isinstance(item, str)
        and len(_SENTENCE_BOUNDARY.findall(item)) + 1 >= _MIN_DOCUMENT_SENTENCES
        for item in text
    )
    if 2 * document_count > len(text):
        raise InputError(
            f"A list is read as the sentences of one text, but {document_count} of its {len(text)} "
            "items have several sentences. Call summarize_group for one summary of several "
            "documents, or summarize_many for one each. Join paragraphs into one string."
        )
