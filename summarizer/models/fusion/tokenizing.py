"""Tokenization for the rewriter.

Input and output are lowercase, like most of the training data. Casing is restored from the source.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from summarizer.batching import make_padding_mask, round_up
from summarizer.models.fusion.alignment import normalize_word
from summarizer.models.fusion.settings import RewriterSettings
from summarizer.text.document import Document


class LineTokenizer:
    """Encodes the rewriter's inputs and targets. It is picklable.

    Args:
        tokenizer_json: the content of the base model's `tokenizer.json`.
        settings: supplies the prefix and the maximum lengths.
    """

    def __init__(self, tokenizer_json: bytes, settings: RewriterSettings) -> None:
        self._json, self._settings = tokenizer_json, settings
        self._tokenizer = Tokenizer.from_buffer(tokenizer_json)
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._tokenizer.encode_special_tokens = True  # Tokenize a literal "</s>" as plain text.
        self.period_id = self._tokenizer.encode("the.", add_special_tokens=False).ids[-1]
        encoding = self._tokenizer.encode("a")
        self.prefix_ids = encoding.ids[: encoding.special_tokens_mask.index(0)]
        """The special tokens that precede a sequence."""

    def __reduce__(self) -> tuple[type, tuple[bytes, RewriterSettings]]:
        return LineTokenizer, (self._json, self._settings)

    def encode_source(self, document: Document, group: Sequence[int]) -> list[int]:
        """Return the encoder input for the sentences of `document` at the indices `group`."""
        sentences = (document.sentences[index] for index in group)
        joined = " ".join(document.text[s.facts[0].start : s.end] for s in sentences)
        *ids, end = self._tokenizer.encode(
            f"{self._settings.prefix} {normalize_word(joined).lower()}"
        ).ids
        return [*ids[: self._settings.max_source_tokens - 1], end]

    def encode_line(self, text: str) -> list[int]:
        """Return the target ids for `text`, with the final period that references may lack."""
        ids = self._tokenizer.encode(f" {normalize_word(text).lower().rstrip(' .')}.").ids
        return ids[: self._settings.max_line_tokens]

    def encode_variant(self, text: str) -> list[int]:
        """Return the ids that decode to `text`: without `prefix_ids`, with the end token."""
        return self._tokenizer.encode(f" {normalize_word(text).lower()}").ids[
            len(self.prefix_ids) :
        ]

    def decode(self, tokens: list[int]) -> str:
        """Return the text of the token ids `tokens`."""
        return self._tokenizer.decode(tokens).strip()


def pad_sequences(
    sequences: Sequence[list[int]], pad_value: int
) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
    """Pad `sequences` with `pad_value` to a multiple of 8. Return them and the attention mask."""
    lengths = np.array([len(sequence) for sequence in sequences])
    mask = make_padding_mask(lengths, round_up(lengths.max(), 8))
    table = np.full(mask.shape, pad_value)
    table[mask] = np.concatenate(sequences)
    return table, mask
