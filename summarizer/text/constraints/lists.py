"""A list's items are printed with its opening, and the opening never ends a summary."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from summarizer.text.constraints.structure import group_lines
from summarizer.text.document import Document
from summarizer.text.segmentation.lexicon import NUMBER_WORDS
from summarizer.text.structured_text import BlockKind

_MARKER = re.compile(r"(?:[-*+•‣▪◦·–—]|\(?(?:\d{1,2}|[A-Za-z]|[ivx]{2,4})\)|(?:\d{1,2}|[a-z])\.)\s")
_COUNT = re.compile(rf"\b({'|'.join(NUMBER_WORDS)}|\d\d?)(?: [\w-]++){{0,2}}? \w+s\b", re.I)
_MAX_COUNTED_ITEMS = 12
_MAX_DEPTH = 6


@dataclass(slots=True)
class _List:
    """A list with its `opening` sentence, its marker `style` and the sentences of its `items`."""

    opening: int | None
    style: str
    items: list[list[int]] = field(default_factory=list)


def link_lists(document: Document) -> Iterator[tuple[int, int]]:
    """Yield pairs of sentence indices of `document`: the first is printed only with the second."""
    lines = group_lines(document)
    marked_lists = _find_marked_lists(document, lines)
    openings = {marked.opening for marked in marked_lists}
    unmarked_lists = [
        _read_unmarked_list(document, lines, index)
        for index, line in enumerate(lines[:-1])
        if line[-1] not in openings and _ends_in_colon(document, line[-1])
    ]
    for item_list in marked_lists + unmarked_lists:
        opening, items = item_list.opening, item_list.items
        if opening is None:
            continue
        yield from ((index, opening) for item in items for index in item)
        if _ends_in_colon(document, opening):
            is_counted = len(items) in _find_stated_counts(document, opening)
            yield from ((opening, item[0]) for item in (items if is_counted else items[:1]))


def _ends_in_colon(document: Document, index: int) -> bool:
    """Whether sentence `index` ends in a colon, or in the dash that statutes use for one."""
    return (
        document.get_text(document.sentences[index]).rstrip("*_ ").endswith((":", "：", "—", "--"))
    )


def _find_stated_counts(document: Document, index: int) -> list[int]:
    """Find the numbers that count a plural noun in sentence `index`."""
    words = _COUNT.findall(document.get_text(document.sentences[index]).lower())
    counts = [int(word) if word.isdigit() else NUMBER_WORDS.index(word) + 2 for word in words]
    return [count for count in counts if 2 <= count <= _MAX_COUNTED_ITEMS]


def _find_item_styles(document: Document, line_starts: set[int]) -> dict[int, str]:
    """Map the first sentence of each list item to a key that the items of one list share."""
    text, sentences = document.text, document.sentences
    styles = {}
    for index, sentence in enumerate(sentences):
        if marker := _MARKER.match(text, sentence.start, sentence.end):
            gap = text[sentences[index - 1].end if index else 0 : sentence.start]
            indent = gap.rpartition("\n")[2] if index in line_starts else ""
            shape = re.sub("[A-Z]", "A", re.sub("[a-z]+", "a", re.sub(r"\d+", "1", marker[0])))
            styles[index] = indent + shape
    # A converted document may still have markers that its author typed into a paragraph.
    for block, indices in document.block_sentences:
        if indices and block.kind is BlockKind.LIST_ITEM:
            styles[indices[0]] = str(block.level)
        elif indices and block.kind is BlockKind.HEADING:
            styles.pop(indices[0], None)
    return styles


def _find_marked_lists(document: Document, lines: list[range]) -> list[_List]:
    """Find the lists whose items start with a bullet or a number, nested ones included."""
    text, sentences = document.text, document.sentences
    line_starts = {line.start for line in lines}
    lists: list[_List] = []
    stack: list[_List] = []
    is_inline = False
    item_styles = _find_item_styles(document, line_starts)
    for index in range(len(sentences)):
        if not (style := item_styles.get(index)):
            if index in line_starts:
                stack = []
            elif stack and not is_inline:
                stack[-1].items[-1].append(index)
            continue
        is_inline = index not in line_starts
        styles = [item_list.style for item_list in stack]
        if style in styles and not _ends_in_colon(document, index - 1):
            del stack[styles.index(style) + 1 :]
        else:
            # A heading, which has no final punctuation, is not printed as an opening.
            has_opening = index > 0 and not text[sentences[index - 1].end - 1].isalnum()
            opening = index - 1 if has_opening or stack else None
            if style in styles or len(stack) == _MAX_DEPTH:
                stack = []
            lists.append(_List(opening, style))
            stack.append(lists[-1])
        stack[-1].items.append([index])
    return lists


def _read_unmarked_list(document: Document, lines: list[range], line_index: int) -> _List:
    """Read the lines after the colon that ends `lines[line_index]` as items.

    The items are as many lines as the opening states, or else the first line and those that follow
    it without a blank line.
    """
    text, sentences = document.text, document.sentences
    opening = lines[line_index][-1]
    following = lines[line_index + 1 : line_index + 1 + _MAX_COUNTED_ITEMS]
    counts = _find_stated_counts(document, opening)
    item_count = 1
    for line in following[1:]:
        gap = text[sentences[line.start - 1].end : sentences[line.start].start]
        is_adjacent = gap.count("\n") == 1 and len(line) == 1
        is_counted = bool(counts) and item_count < counts[-1]
        if not (is_counted or (is_adjacent and not counts)) or _ends_in_colon(document, line[-1]):
            break
        item_count += 1
    return _List(opening, "", [[line.start] for line in following[:item_count]])
