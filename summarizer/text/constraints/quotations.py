"""A quotation is printed whole, with the words that attribute it."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import pairwise

from summarizer.text.document import HAS_WORD, Document
from summarizer.text.markup import FOOTNOTE_MARKS, mask_html
from summarizer.text.quotes import find_quotations

_MAX_LINKED_SENTENCES = 8
_MAX_SKIPPED_CAPTIONS = 4


def link_quotations(document: Document) -> Iterator[tuple[int, int]]:
    """Yield pairs of sentence indices of `document`: the first is printed only with the second.

    In a quotation of more than `_MAX_LINKED_SENTENCES` sentences, each requires only the two that
    hold its marks, so that a stray mark cannot link a whole document.
    """
    text, sentences = mask_html(document.text), document.sentences
    starts = [sentence.start for sentence in sentences]
    attributions: dict[int, int] = {}  # By the last sentence of a quotation.
    for start, end in find_quotations(document.text):
        first = max(bisect_right(starts, start) - 1, 0)
        last = max(bisect_right(starts, end - 1) - 1, 0)
        if last - first < _MAX_LINKED_SENTENCES:
            linked = list(range(first, last + 1))
        else:
            linked = [first, last]
            yield from ((index, first) for index in range(first + 1, last))
        for previous, following in pairwise(linked):
            yield from ((previous, following), (following, previous))
        if HAS_WORD.search(text, starts[first], start):
            attributions[last] = first
        elif HAS_WORD.search(FOOTNOTE_MARKS.sub("", text[end - 2 : sentences[last].end])[2:]):
            attributions[last] = last
        elif (index := _find_attribution(document, text, first, last)) is not None:
            attributions[last] = attributions.get(index, index)
            yield first, attributions[last]


def _find_attribution(document: Document, text: str, first: int, last: int) -> int | None:
    """Find the sentence that attributes the bare quotation from sentence `first` to `last`."""
    sentences = document.sentences
    starts_paragraph = first == 0 or "\n" in text[sentences[first - 1].end : sentences[first].start]
    if starts_paragraph and last + 1 < len(sentences):
        following = sentences[last + 1]
        is_same_paragraph = "\n" not in text[sentences[last].end : following.start]
        if is_same_paragraph and text[following.start].isalnum():
            return last + 1
    # A caption between paragraphs has no final punctuation.
    for index in range(first - 1, max(first - 2 - _MAX_SKIPPED_CAPTIONS, -1), -1):
        if not text[sentences[index].end - 1].isalnum():
            return index
    return first - 1 if first else None
