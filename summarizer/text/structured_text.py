"""The structure that every document format is converted to: typed blocks, and their prose.

The models read only the *prose*: the text without markup and without the excluded blocks. An offset
map leads from it back to the *source*, in which a summary's offsets count.
"""

from bisect import bisect_right
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple


class BlockKind(StrEnum):
    """The type of a block. Those after `TURN` are excluded from summaries."""

    HEADING = "heading"
    PARAGRAPH = "paragraph"
    LIST_ITEM = "list_item"
    TURN = "turn"
    CODE = "code"
    TABLE = "table"
    CAPTION = "caption"
    NAVIGATION = "navigation"
    METADATA = "metadata"
    QUOTED_REPLY = "quoted_reply"
    PAGE_MARGIN = "page_margin"
    REFERENCE = "reference"

    @property
    def is_excluded(self) -> bool:
        return self not in (self.HEADING, self.PARAGRAPH, self.LIST_ITEM, self.TURN)


@dataclass(frozen=True, slots=True)
class Block:
    """A block of type `kind` at `prose[start:end]`. The span of an excluded block is empty.

    Attributes:
        level: the rank of a heading or the nesting depth of a list item, from 1. Otherwise 0.
        speaker: the name with which a turn starts, or "".
    """

    kind: BlockKind
    start: int
    end: int
    level: int = 0
    speaker: str = ""


class OffsetMapping(NamedTuple):
    """States that `prose[start:end]` stands for `source[source_start:source_end]`."""

    start: int
    end: int
    source_start: int
    source_end: int

    @property
    def is_verbatim(self) -> bool:
        """Whether the two spans correspond by character, unlike those of a decoded entity."""
        return self.end - self.start == self.source_end - self.source_start


@dataclass(frozen=True, slots=True)
class StructuredText:
    """A converted document.

    Attributes:
        source: Markdown as it was given, or the text that was extracted from another format.
        is_extracted: whether `source` differs from the input, so that a job has to store it.
        prose: the blocks that may be summarized, as plain text with blank lines between them.
        blocks: every block, in order.
        offset_map: the source of each part of `prose`, in order.
    """

    source: str
    is_extracted: bool
    prose: str
    blocks: list[Block]
    offset_map: list[OffsetMapping]

    def to_source_span(self, start: int, end: int) -> tuple[int, int]:
        """Convert the non-empty span `prose[start:end]` to offsets in `source`."""
        first, last = self._find_mapping(start), self._find_mapping(end - 1)
        return (
            first.source_start + (start - first.start if first.is_verbatim else 0),
            last.source_end - (max(last.end - end, 0) if last.is_verbatim else 0),
        )

    def _find_mapping(self, offset: int) -> OffsetMapping:
        index = bisect_right(self.offset_map, offset, key=lambda mapping: mapping.start)
        return self.offset_map[index - 1]
