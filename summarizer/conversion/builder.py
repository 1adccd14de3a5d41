"""Assembling the blocks that a format's parser finds into a `StructuredText`."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from summarizer.errors import InputError
from summarizer.text.document import HAS_WORD, MAX_CHARS
from summarizer.text.structured_text import Block, BlockKind, OffsetMapping, StructuredText

_BLOCK_SEPARATOR = "\n\n"
_MAX_LIST_DEPTH = 6
_BACK_MATTER_HEADING = re.compile(
    r"(?:[\dA-Z]{1,2}\.? )?(?:(?P<reference>references|bibliography|works cited|(?:foot|end)notes)"
    r"|(?:table of )?contents|index|see also|further reading|external links):?",
    re.IGNORECASE,
)
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff\u00ad]")
_SUPERSCRIPTS = str.maketrans("0123456789+-−", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻")


class Run(NamedTuple):
    """A piece of a block's `text`, which was read from `source[start:end]`."""

    text: str
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class ParsedBlock:
    """A block as a parser yields it. `kind`, `level` and `speaker` are as in `Block`.

    Attributes:
        text: the content, without markup, list marker or speaker label.
        runs: the pieces of `text`, for a format whose offsets count in the input itself.
    """

    kind: BlockKind
    text: str
    level: int = 0
    speaker: str = ""
    runs: list[Run] = field(default_factory=list)


def to_superscript(text: str) -> str:
    """Raise the digits of `text`, so that 10<sup>6</sup> does not become 106."""
    return text.translate(_SUPERSCRIPTS)


def build_extracted_text(blocks: Iterable[ParsedBlock]) -> StructuredText:
    """Assemble `blocks`, whose texts also make up the source, with blank lines between them."""
    located, offset = [], 0
    for block in blocks:
        text = _CONTROL_CHARACTERS.sub("", block.text)
        if not block.kind.is_excluded:
            text = "\n".join(filter(None, (" ".join(line.split()) for line in text.split("\n"))))
        if not (text := text.strip()):
            continue
        text = f"{block.speaker}: {text}" if block.speaker else text
        located.append(replace(block, text=text, runs=[Run(text, offset, offset + len(text))]))
        offset += len(text) + len(_BLOCK_SEPARATOR)
        if offset > MAX_CHARS:
            raise InputError(
                f"The extracted text has more than {MAX_CHARS:,} characters. "
                "Divide it into several documents."
            )
    source = _BLOCK_SEPARATOR.join(block.text for block in located)
    return build_structured_text(source, located, is_extracted=True)


def build_structured_text(
    source: str, parsed_blocks: Iterable[ParsedBlock], *, is_extracted: bool = False
) -> StructuredText:
    """Assemble `parsed_blocks`, whose runs count in `source`. Raises InputError without prose."""
    parts: list[str] = []
    blocks: list[Block] = []
    offset_map: list[OffsetMapping] = []
    offset = 0
    for block in _exclude_back_matter(parsed_blocks):
        if block.kind.is_excluded:
            blocks.append(Block(block.kind, offset, offset))
            continue
        if not HAS_WORD.search(block.text):
            continue
        runs, level = block.runs, min(block.level, _MAX_LIST_DEPTH)
        if block.kind is BlockKind.LIST_ITEM:  # The tagger reads an item as in plain text.
            runs = [Run("- ", runs[0].start, runs[0].start), *runs]
        start = offset
        for run in runs:
            offset_map.append(OffsetMapping(offset, offset + len(run.text), run.start, run.end))
            parts.append(run.text)
            offset += len(run.text)
        blocks.append(Block(block.kind, start, offset, level, block.speaker))
        parts.append(_BLOCK_SEPARATOR)
        offset += len(_BLOCK_SEPARATOR)
    if not parts:
        kinds = sorted({block.kind.replace("_", " ") for block in blocks})
        content = f"only blocks of type {', '.join(kinds)}" if kinds else "no text"
        raise InputError(f"There is nothing to summarize: the document has {content}.")
    return StructuredText(source, is_extracted, "".join(parts[:-1]), blocks, offset_map)


def _exclude_back_matter(blocks: Iterable[ParsedBlock]) -> Iterator[ParsedBlock]:
    """Retype the sections of references and of links. Each ends at the next heading."""
    section_kind = None
    for block in blocks:
        if block.kind is BlockKind.HEADING:
            section_kind = None
            if match := _BACK_MATTER_HEADING.fullmatch(block.text):
                section_kind = BlockKind.REFERENCE if match["reference"] else BlockKind.NAVIGATION
        elif section_kind is BlockKind.NAVIGATION and _is_running_text(block):
            section_kind = None  # An introduction may follow the contents without a heading.
        yield replace(block, kind=section_kind) if section_kind else block


def _is_running_text(block: ParsedBlock) -> bool:
    return block.kind is BlockKind.PARAGRAPH and block.text.endswith(".")
