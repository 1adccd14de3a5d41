"""CommonMark with GitHub's extensions, through pyromark (pulldown-cmark)."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyromark
from pyromark import Options

from summarizer.conversion.builder import ParsedBlock, Run, build_structured_text
from summarizer.text.document import HAS_WORD
from summarizer.text.segmentation.speaker_labels import LABEL
from summarizer.text.structured_text import BlockKind, StructuredText

_OPTIONS = (
    Options.ENABLE_TABLES
    | Options.ENABLE_FOOTNOTES
    | Options.ENABLE_STRIKETHROUGH
    | Options.ENABLE_TASKLISTS
    | Options.ENABLE_HEADING_ATTRIBUTES
    | Options.ENABLE_YAML_STYLE_METADATA_BLOCKS
    | Options.ENABLE_PLUSES_DELIMITED_METADATA_BLOCKS
    | Options.ENABLE_GFM
)
_EXCLUDED_TAGS = {
    "CodeBlock": BlockKind.CODE,
    "HtmlBlock": BlockKind.CODE,
    "Table": BlockKind.TABLE,
    "MetadataBlock": BlockKind.METADATA,
    "FootnoteDefinition": BlockKind.REFERENCE,
}
_HIDDEN_TAGS = {"Image", "Strikethrough", *_EXCLUDED_TAGS}
_BLOCK_TAGS = {"Paragraph", "Heading", "List", "Item", "BlockQuote", "Rule", *_EXCLUDED_TAGS}
# Display math, MkDocs and MDX directives, and a table without its delimiter row.
_NON_PROSE_PREFIX = re.compile(r"\$\$|:::|!!! |\{[%{]|\|")
_LINE_BREAK_TAG = re.compile(r"<br\s*/?>", re.IGNORECASE)


def convert_markdown(source: str) -> StructuredText:
    """Convert the Markdown `source`. The offsets of a summary count in `source` itself."""
    parser = _MarkdownParser(source)
    for name, value, start, end in _read_events(source):
        parser.handle_event(name, value, start, end)
    return build_structured_text(source, parser.blocks)


def _read_events(source: str) -> Iterator[tuple[str, Any, int, int]]:
    """Yield the name, value and code point span of each parser event in `source`."""
    text = source.removeprefix("\ufeff")
    data = np.frombuffer(f"{text} ".encode(), np.uint8)
    # The parser counts UTF-8 bytes. Every byte but a continuation byte starts a code point.
    offsets = (data & 0xC0 != 0x80).cumsum() + (len(source) - len(text) - 1)
    for event, span in pyromark.events_with_range(text, options=_OPTIONS):
        yield *_unpack_variant(event), int(offsets[span["start"]]), int(offsets[span["end"]])


def _unpack_variant(variant: Any) -> tuple[str, Any]:
    """Return the name and value of a Rust enum's `variant`: a string, or a dict of one item."""
    return (variant, None) if isinstance(variant, str) else next(iter(variant.items()))


class _MarkdownParser:
    """Collects the `blocks` of `source` from its events."""

    def __init__(self, source: str) -> None:
        self.blocks: list[ParsedBlock] = []
        self._source = source
        self._runs: list[Run] = []
        self._has_unlinked_word = False
        self._is_link_open = False
        self._is_item_start = False
        self._hidden_depth = self._list_depth = self._heading_level = 0

    def handle_event(self, name: str, value: Any, start: int, end: int) -> None:
        """Process the event `name` with its `value`, which was read from `source[start:end]`."""
        if name in ("Start", "End"):
            self._handle_tag(*_unpack_variant(value), is_start=name == "Start")
        elif self._hidden_depth:
            return
        elif name == "Rule":
            self._finish_block()
        elif name in ("Text", "Code"):
            if name == "Code" and (index := self._source.find(value, start, end)) >= 0:
                start, end = index, index + len(value)
            self._runs.append(Run(value, start, end))
            self._has_unlinked_word |= not self._is_link_open and bool(HAS_WORD.search(value))
        elif name == "SoftBreak":
            self._runs.append(Run("\n" if self._separates_turns(end) else " ", start, end))
        elif name == "HardBreak" or (name == "InlineHtml" and _LINE_BREAK_TAG.match(value)):
            self._runs.append(Run("\n", start, end))
        elif name == "InlineHtml" and value.lower() == "<sup>":
            self._runs.append(Run("^", start, end))

    def _handle_tag(self, tag: str, attributes: Any, *, is_start: bool) -> None:
        if not self._hidden_depth:
            if tag in _BLOCK_TAGS:
                self._finish_block()
            if tag in _EXCLUDED_TAGS:
                self.blocks.append(ParsedBlock(_EXCLUDED_TAGS[tag], ""))
            elif tag == "Heading":
                self._heading_level = int(attributes["level"][1]) if is_start else 0
            elif tag == "List":
                self._list_depth += 1 if is_start else -1
            elif tag == "Item":
                self._is_item_start = is_start
            elif tag == "Link":
                self._is_link_open = is_start
        if tag in _HIDDEN_TAGS:
            self._hidden_depth += 1 if is_start else -1

    def _separates_turns(self, offset: int) -> bool:
        """Whether the paragraph and its line at `offset` both start with a speaker label."""
        starts = (self._runs[0].start, offset) if self._runs else ()
        return all(LABEL.match(self._source, start) for start in starts)

    def _finish_block(self) -> None:
        runs, self._runs = [run for run in self._runs if run.text], []
        if not runs:
            return
        text = "".join(run.text for run in runs)
        if self._heading_level:
            kind, level = BlockKind.HEADING, self._heading_level
        elif not self._has_unlinked_word:
            kind, level = BlockKind.NAVIGATION, 0
        elif _NON_PROSE_PREFIX.match(text):
            kind, level = BlockKind.CODE, 0
        elif self._is_item_start:
            kind, level = BlockKind.LIST_ITEM, self._list_depth
        else:
            kind, level = BlockKind.PARAGRAPH, 0
        self.blocks.append(ParsedBlock(kind, text, level, runs=runs))
        self._has_unlinked_word = self._is_item_start = False
