"""Words and punctuation with their offsets: the tokens that the splitter and the model read."""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

BLANK = r"\s\u200b\ufeff"
"""White space, including the zero-width kinds, for use inside a character class."""

# A run of letters and digits with their accents, or any other visible character.
_TOKEN = re.compile(rf"([^\W_]++(?:[\u0300-\u036f]++[^\W_]*+)*+|[^{BLANK}])")


@dataclass(frozen=True, slots=True)
class Tokens:
    """The `words` of a text, with their `starts` and `ends` in code points."""

    words: list[str]
    starts: NDArray[np.int64]
    ends: NDArray[np.int64]
    follows_space: NDArray[np.bool_]
    """Whether white space precedes each token."""

    @classmethod
    def from_text(cls, text: str) -> Self:
        """Tokenize `text`."""
        strings = _TOKEN.split(text)  # gap, token, gap, ..., gap
        lengths = np.fromiter(map(len, strings), np.int64, len(strings))
        edges = lengths.cumsum()
        return cls(strings[1::2], edges[:-1:2], edges[1::2], lengths[:-1:2] > 0)

    def find_indices(self, offsets: list[int]) -> NDArray[np.int64]:
        """For each of `offsets`, the index of the first token that starts there or later."""
        return np.searchsorted(self.starts, offsets)
