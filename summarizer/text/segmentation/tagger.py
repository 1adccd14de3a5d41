"""The network of the builtin splitter."""

import numpy as np
from torch import Tensor, nn

from summarizer.runtime.engine import Arrays
from summarizer.runtime.network import Network
from summarizer.text.segmentation.neural_splitter import (
    VOCABULARY_SIZE,
    WINDOW_TOKENS,
    BoundaryTag,
    SplitterSettings,
)
from summarizer.text.tags import CONTEXTUAL_FIELDS, LEXICAL_FIELDS

# Raises the learning rate of the lexicon, whose rare words get few updates.
_LEXICON_SCALE = 4.0


class Tagger(Network):
    """A BiLSTM over hashed token features, with the sizes and heads in `settings`."""

    def __init__(self, settings: SplitterSettings) -> None:
        super().__init__()
        self.embedding = nn.Embedding(VOCABULARY_SIZE, settings.embedding_width)
        nn.init.normal_(self.embedding.weight, std=0.1)
        self.lstm = nn.LSTM(
            settings.embedding_width,
            settings.width,
            settings.layers,
            batch_first=True,
            bidirectional=True,
        )
        self.output = nn.Linear(2 * settings.width, len(BoundaryTag))
        self.syntax_output = None
        if settings.syntax:
            self.syntax_output = nn.Linear(2 * settings.width, sum(map(len, CONTEXTUAL_FIELDS)))
            self.lexicon = nn.Embedding(VOCABULARY_SIZE, len(LEXICAL_FIELDS))
            nn.init.zeros_(self.lexicon.weight)

    def forward(self, inputs: dict[str, Tensor]) -> list[Tensor]:
        """Compute logits of shape (windows, tokens, classes) from `ids` (windows, tokens, 4).

        Returns:
            Those of the boundary tags and, with `syntax`, of the contextual and lexical fields.
        """
        states, _ = self.lstm(self.embedding(inputs["ids"]).sum(dim=2))
        if self.syntax_output is None:
            return [self.output(states)]
        # The word and its suffix alone: the context of a label would give that label away.
        lexical = _LEXICON_SCALE * self.lexicon(inputs["ids"][..., :2]).sum(dim=2)
        return [self.output(states), self.syntax_output(states), lexical]

    def build_sample_inputs(self) -> tuple[Arrays, dict[str, list[str | None]]]:
        return {"ids": np.ones((3, WINDOW_TOKENS, 4), np.int64)}, {"ids": ["windows"]}
