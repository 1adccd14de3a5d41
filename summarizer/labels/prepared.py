"""Prepared data: split and labelled documents, as rows of Parquet."""

from dataclasses import asdict, dataclass
from typing import Any, Self

import pyarrow as pa

from summarizer.errors import InputError
from summarizer.labels.groups import GroupLabel, compute_group_labels
from summarizer.labels.keywords import Keywords
from summarizer.labels.oracle import select_oracle_facts
from summarizer.text.document import HAS_WORD, Document, Fact, Sentence, Splitter, Text
from summarizer.text.tags import TokenTags

_OFFSETS = [("start", pa.int32()), ("end", pa.int32())]
_FACT = pa.struct([*_OFFSETS, ("needs_previous", pa.bool_()), ("needs_next", pa.bool_())])
_SENTENCE = pa.struct([*_OFFSETS, ("facts", pa.list_(_FACT)), ("fragment", pa.bool_())])
_GROUP = pa.struct(
    [("text", pa.string()), ("sentences", pa.list_(pa.int32())), ("best_match", pa.int32())]
)
PREPARED_COLUMNS = [
    ("text", pa.large_string()),
    ("reference", pa.string()),
    ("sentences", pa.list_(_SENTENCE)),
    ("oracle_facts", pa.list_(pa.int32())),
    ("groups", pa.list_(_GROUP)),
    ("tags", pa.binary()),
]


def split_reference_lines(reference: Text | None) -> list[str]:
    """The lines of a reference summary. Raises InputError if there are none."""
    parts: list[Any] = list(reference) if isinstance(reference, list | tuple) else [reference]
    if not all(isinstance(part, str | None) for part in parts):
        raise InputError("The reference summary must be a string or a list of strings.")
    lines = [line for part in parts if part for line in part.splitlines() if HAS_WORD.search(line)]
    if not lines:
        raise InputError("The reference summary is missing or has no words.")
    return lines


@dataclass(frozen=True, slots=True)
class Example:
    document: Document
    reference: str
    oracle_facts: list[int]
    groups: list[GroupLabel]

    @classmethod
    def from_text(
        cls, splitter: Splitter, keywords: Keywords, text: Text, reference: Text | None
    ) -> Self:
        lines = split_reference_lines(reference)
        document = splitter.split(text)
        # Highlights often have no full stops, so each line is set apart as a paragraph.
        split = splitter.split("\n\n".join(lines))
        groups = compute_group_labels(
            document, list(map(split.get_text, split.sentences)), keywords
        )
        return cls(document, "\n".join(lines), select_oracle_facts(document, split), groups)

    def to_row(self) -> dict[str, Any]:
        return {
            "text": self.document.text,
            "reference": self.reference,
            "sentences": [asdict(sentence) for sentence in self.document.sentences],
            "oracle_facts": self.oracle_facts,
            "groups": list(map(asdict, self.groups)),
            "tags": self.document.tags and self.document.tags.to_bytes(),
        }

    @classmethod
    def from_row(cls, row: dict[str, Any], keywords: Keywords) -> Self:
        """`keywords` label a row that was stored without groups, as factsum 0.1 stored them."""
        sentences = [
            Sentence(**sentence | {"facts": [Fact(**fact) for fact in sentence["facts"]]})
            for sentence in row["sentences"]
        ]
        document = Document(
            row["text"], sentences, row["tags"] and TokenTags.from_bytes(row["tags"])
        )
        if row["groups"] is None:
            groups = compute_group_labels(document, row["reference"].split("\n"), keywords)
        else:
            groups = [GroupLabel(**group) for group in row["groups"]]
        return cls(document, row["reference"], row["oracle_facts"], groups)
