"""PDF files. They store positioned text, so blocks are inferred from spacing and fonts."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise
from operator import attrgetter

from summarizer.conversion.builder import ParsedBlock, build_extracted_text
from summarizer.conversion.pdf_lines import PdfLine, read_pdf_lines
from summarizer.errors import InputError
from summarizer.text.formatting import CLOSING_MARKS, TERMINAL_PUNCTUATION, join_hyphenated_words
from summarizer.text.structured_text import BlockKind, StructuredText

_BULLET = re.compile(r"[•‣▪◦●■\uf0b7\uf0a7]\s*")
_WEAK_BULLET = re.compile(r"(?:[-*–·]|\(?(?:\d{1,2}|[a-z])[.)])\s+")
_PAGE_NUMBER = re.compile(r"\W*(?:page )?(?:\d+|[ivxl]+)(?: (?:of|/) \d+)?\W*", re.IGNORECASE)
_DOT_LEADER = re.compile(r"(?:\. ?){5}")
_CAPTION = re.compile(r"(?:Figure|Fig\.|Table) \d[\d.]*[:.] ")
_WORD = re.compile(r"[^\W\d_]{3,}")
_MAX_FORMULA_WORD_SHARE = 0.35
_MARGIN_LINE_COUNT = 2
_MARGIN_POINTS = 50
# Font sizes, as ratios to that of the body text.
_MIN_HEADING_SIZE, _MAX_FOOTNOTE_SIZE = 1.12, 0.85
_MAX_HEADING_WORDS = 25
_MAX_LEADING_RATIO, _MIN_MARGIN_GAP_RATIO = 1.2, 2.0
_MIN_LETTER_SHARE = 0.5
# Running text takes about half of the font size for each character. Table cells are far apart.
_MAX_ADVANCE_RATIO = 0.8
_MIN_FILL_RATIO = 0.8


@dataclass(slots=True)
class _LineGroup:
    kind: BlockKind
    lines: list[PdfLine]


def convert_pdf(data: bytes) -> StructuredText:
    """Convert the PDF file `data`. Raises InputError if it is scanned or encrypted."""
    lines = read_pdf_lines(data)
    if not lines:
        raise InputError("The PDF has no text layer. If it is scanned, run OCR on it first.")
    spellings = "\n".join(line.text for line in lines)
    groups = _PageLayout(lines).group_lines()
    for group, following in pairwise(groups):  # A chapter's entry often has no dot leader.
        if following.kind is BlockKind.NAVIGATION and group.lines[-1].text[-1].isdigit():
            group.kind = BlockKind.NAVIGATION
    sizes = {group.lines[0].font_size for group in groups if group.kind is BlockKind.HEADING}
    levels = {size: level for level, size in enumerate(sorted(sizes, reverse=True), 1)}
    return build_extracted_text(_create_block(group, levels, spellings) for group in groups)


def _create_block(group: _LineGroup, levels: dict[float, int], spellings: str) -> ParsedBlock:
    """Join `group`, given the heading `levels` by font size and the whole text's `spellings`."""
    kind, text = group.kind, "\n".join(line.text for line in group.lines)
    if kind.is_excluded:
        return ParsedBlock(kind, text)
    text = join_hyphenated_words(text, spellings).replace("\n", " ")
    if "=" in text and len(_WORD.findall(text)) < _MAX_FORMULA_WORD_SHARE * len(text.split()):
        return ParsedBlock(BlockKind.CODE, text)
    if kind is BlockKind.HEADING and len(text.split()) <= _MAX_HEADING_WORDS:
        return ParsedBlock(kind, text, levels[group.lines[0].font_size])
    if bullet := _BULLET.match(text) or _WEAK_BULLET.match(text):
        return ParsedBlock(BlockKind.LIST_ITEM, text[bullet.end() :], 1)
    return ParsedBlock(BlockKind.CAPTION if _CAPTION.match(text) else BlockKind.PARAGRAPH, text)


def _ends_sentence(line: PdfLine) -> bool:
    return line.text.rstrip(CLOSING_MARKS).endswith((*TERMINAL_PUNCTUATION, ":"))


def _find_mode(values: Iterable[float], default: float) -> float:
    counts = Counter(values)
    return max(counts, key=counts.__getitem__, default=default)


class _PageLayout:
    """Classifies `lines` by how they differ from the document's body text."""

    def __init__(self, lines: list[PdfLine]) -> None:
        self._lines = lines
        is_typewritten = 5 * sum(line.is_monospace for line in lines) > 4 * len(lines)
        self._has_code_font = not is_typewritten
        body = [line for line in lines if is_typewritten or not line.is_monospace]
        char_counts: dict[float, int] = defaultdict(int)
        for line in body:
            char_counts[line.font_size] += len(line.text)
        self._font_size = max(char_counts, key=char_counts.__getitem__) or 1
        self._leading = _find_mode(
            (
                round(line.baseline - following.baseline)
                for line, following in pairwise(body)
                if line.font_size == following.font_size == self._font_size
                and line.baseline - following.baseline > self._font_size / 2
                and not _ends_sentence(line)
            ),
            default=1.2 * self._font_size,
        )
        widths = sorted(line.right - line.left for line in body)
        self._column_width = widths[len(widths) * 4 // 5]
        self._margin_lines = set(self._find_margin_lines())

    def group_lines(self) -> list[_LineGroup]:
        """Group the lines into blocks. A paragraph continues past a page's footer and header."""
        groups: list[_LineGroup] = []
        paragraph: _LineGroup | None = None
        for index, line in enumerate(self._lines):
            kind = self._classify_line(line)
            current = groups[-1] if groups else None
            is_adjacent = paragraph is not None and paragraph.lines[-1] is self._lines[index - 1]
            if paragraph and self._continues_paragraph(paragraph, line, kind, is_adjacent):
                paragraph.lines.append(line)
            elif current and current.kind is kind and self._continues_group(current, line):
                current.lines.append(line)
            else:
                groups.append(_LineGroup(kind, [line]))
                if kind is BlockKind.PARAGRAPH:
                    paragraph = groups[-1]
                elif kind not in (BlockKind.PAGE_MARGIN, BlockKind.REFERENCE):
                    paragraph = None
        return groups

    def _find_margin_lines(self) -> Iterator[PdfLine]:
        """Yield page numbers, and isolated lines that are near an edge or recur on other pages."""
        by_text: dict[tuple[int, str], list[PdfLine]] = defaultdict(list)
        by_position: dict[int, list[PdfLine]] = defaultdict(list)
        for line, is_isolated in self._find_outer_lines():
            if is_isolated and line.edge_distance < _MARGIN_POINTS:
                yield line
            elif is_isolated:
                by_text[round(line.baseline), re.sub(r"\d", "", line.text)].append(line)
                if not _ends_sentence(line):
                    by_position[round(line.baseline)].append(line)
            if _PAGE_NUMBER.fullmatch(line.text):
                yield line
        min_page_count = max((self._lines[-1].page_index + 1) // 2, 3)
        for groups, min_count in ((by_text.values(), 2), (by_position.values(), min_page_count)):
            for lines in groups:
                if len({line.page_index for line in lines}) >= min_count:
                    yield from lines

    def _find_outer_lines(self) -> Iterator[tuple[PdfLine, bool]]:
        """Yield each page's first and last lines, and whether a gap parts them from the body."""
        for _, page_lines in groupby(self._lines, attrgetter("page_index")):
            lines = sorted(page_lines, key=attrgetter("baseline"))
            for outer in (lines[: _MARGIN_LINE_COUNT + 1], lines[::-1][: _MARGIN_LINE_COUNT + 1]):
                gaps = [abs(line.baseline - inner.baseline) for line, inner in pairwise(outer)]
                is_wide = [gap > _MIN_MARGIN_GAP_RATIO * self._leading for gap in gaps]
                isolated_count = is_wide.index(True) + 1 if True in is_wide else 0
                for index, line in enumerate(outer[: isolated_count or 1]):
                    if line.font_size < _MIN_HEADING_SIZE * self._font_size:
                        yield line, index < isolated_count

    def _classify_line(self, line: PdfLine) -> BlockKind:
        text, size_ratio = line.text, line.font_size / self._font_size
        if line in self._margin_lines:
            return BlockKind.PAGE_MARGIN
        if _DOT_LEADER.search(text):
            return BlockKind.NAVIGATION
        if line.is_monospace and self._has_code_font:
            return BlockKind.CODE
        if size_ratio <= _MAX_FOOTNOTE_SIZE:
            return BlockKind.REFERENCE
        is_emphasized = size_ratio >= _MIN_HEADING_SIZE or line.is_bold
        if is_emphasized and not text.endswith(".") and any(map(str.isalpha, text)):
            return BlockKind.HEADING
        is_sparse = line.right - line.left > _MAX_ADVANCE_RATIO * line.font_size * (len(text) + 2)
        is_numeric = sum(map(str.isalpha, text)) < _MIN_LETTER_SHARE * len(text)
        if text.isascii() and (is_sparse or (is_numeric and not _ends_sentence(line))):
            return BlockKind.TABLE
        return BlockKind.PARAGRAPH

    def _is_full(self, line: PdfLine) -> bool:
        return line.right - line.left >= _MIN_FILL_RATIO * self._column_width

    def _is_next_line(self, previous: PdfLine, line: PdfLine) -> bool:
        """Whether `line` is at most one line's spacing below `previous`."""
        leading = self._leading * max(previous.font_size / self._font_size, 1)
        distance = previous.baseline - line.baseline
        is_same_page = line.page_index == previous.page_index
        return is_same_page and -leading < distance <= _MAX_LEADING_RATIO * leading

    def _continues_group(self, group: _LineGroup, line: PdfLine) -> bool:
        previous = group.lines[-1]
        if group.kind is BlockKind.HEADING:
            return previous.font_size == line.font_size and self._is_next_line(previous, line)
        return group.kind.is_excluded

    def _continues_paragraph(
        self, paragraph: _LineGroup, line: PdfLine, kind: BlockKind, is_adjacent: bool
    ) -> bool:
        """Whether `line` of type `kind` continues `paragraph`, which may not be `is_adjacent`."""
        previous = paragraph.lines[-1]
        if kind is BlockKind.PAGE_MARGIN or _BULLET.match(line.text):
            return False
        is_open = not _ends_sentence(previous)
        if self._is_next_line(previous, line) and is_adjacent:
            if abs(previous.baseline - line.baseline) < self._font_size / 2:
                return True  # A subscript or a superscript has divided one line.
            if is_open and self._is_full(previous):
                is_item = _WEAK_BULLET.match(paragraph.lines[0].text)
                return not (is_item and _WEAK_BULLET.match(line.text))
            if kind is not BlockKind.PARAGRAPH or _WEAK_BULLET.match(line.text):
                return False
            is_indented = line.left > previous.left + self._font_size / 2
            is_wrapped = self._is_full(previous) and not is_indented
            return is_wrapped or line.text[0].islower()
        if kind is not BlockKind.PARAGRAPH:
            return False
        starts_column = line.page_index > previous.page_index or line.baseline > previous.baseline
        if starts_column and not is_open:
            word_width = (len(line.text.split()[0]) + 1) * self._font_size / 2
            is_wrapped = previous.right - previous.left + word_width > self._column_width
            return is_wrapped and abs(line.left - previous.left) < 1
        return is_open and (line.text[0].islower() or (starts_column and self._is_full(previous)))
