"""The fact model: the encoder, the paper's classifier, and the word head."""

import torch
from torch import Tensor, nn

from summarizer.models.facts.encoder import HierarchicalEncoder, load_encoder
from summarizer.models.facts.inputs import AXES, build_network_inputs
from summarizer.models.facts.sections import Level, Section, SectionTokenizer
from summarizer.models.facts.settings import ModelSettings
from summarizer.models.facts.word_head import WordHead
from summarizer.models.facts.words import FEATURE_COUNT
from summarizer.runtime.engine import Arrays
from summarizer.runtime.network import Network
from summarizer.runtime.pretrained import PretrainedModel
from summarizer.text.document import Document, Fact, Sentence

_WIDTH_WITHOUT_ENCODER = 32


class FactModel(Network):
    """Scores facts and words, on the pretrained `base` and with the architecture in `settings`.

    The names of submodules are safetensors keys, and must not change.
    """

    def __init__(self, base: PretrainedModel, settings: ModelSettings) -> None:
        super().__init__()
        self.encoder = None
        if settings.layers:
            self.encoder = HierarchicalEncoder(load_encoder(base.directory, settings), settings)
        self.section_tokenizer = SectionTokenizer(base.read_tokenizer_json(), settings)
        self.width = width = self.encoder.width if self.encoder else _WIDTH_WITHOUT_ENCODER
        # Zero-initialized, so that all three levels start as the pretrained [CLS] embedding.
        self.level_offsets = nn.Embedding(len(Level), width)
        nn.init.zeros_(self.level_offsets.weight)
        self._classifier_levels = ["dsf".index(letter) for letter in settings.classifier.split("+")]
        self.classifier = nn.Linear(len(self._classifier_levels) * width, 1)
        self.word_head = None
        if settings.word_head_width:
            self.word_head = WordHead(width, settings.word_head_width)
            self.place_offsets = nn.Linear(FEATURE_COUNT, width, bias=False)
            nn.init.zeros_(self.place_offsets.weight)

    def compute_offsets(self, inputs: dict[str, Tensor]) -> Tensor:
        """Return (tokens, width) embeddings of each token's level and word features."""
        offsets = self.level_offsets(inputs["levels"])
        if self.word_head:
            features = inputs["features"].index_select(0, inputs["token_word_indices"])
            offsets = offsets + self.place_offsets(features)
        # Scaled down: these train at a high learning rate and would dominate the hidden states.
        return 0.2 * offsets

    def forward(self, inputs: dict[str, Tensor]) -> list[Tensor]:
        """Return fact logits (facts,) and, with a word head, n-gram logits (words, 2)."""
        return self.compute_logits(inputs, self.encode(inputs))

    def encode(self, inputs: dict[str, Tensor]) -> Tensor:
        """Return the (tokens, width) hidden states for `inputs`."""
        offsets = self.compute_offsets(inputs)
        return self.encoder(inputs, offsets) if self.encoder else offsets

    def compute_logits(self, inputs: dict[str, Tensor], states: Tensor) -> list[Tensor]:
        """Return the outputs of `forward` from the hidden `states` for `inputs`."""
        levels = [
            states.index_select(0, indices) for indices in inputs["classifier_indices"].unbind(1)
        ]
        vectors = torch.cat([levels[index] for index in self._classifier_levels], dim=1)
        logits = [self.classifier(vectors)[:, 0]]
        if self.word_head:
            words = states.index_select(0, inputs["word_token_indices"])
            logits.append(self.word_head(inputs, words, torch.cat(levels[1:], dim=1)))
        return logits

    def get_pretrained_parameters(self) -> dict[str, Tensor]:
        return dict(self.encoder.named_parameters(prefix="encoder")) if self.encoder else {}

    def build_sample_inputs(self) -> tuple[Arrays, dict[str, list[str | None]]]:
        return build_network_inputs(self.build_sample_sections()), AXES

    def build_sample_sections(self) -> list[Section]:
        """Return three sections to trace an export with."""
        line = "The ferry left late. "
        starts = range(0, 7 * len(line), len(line))
        sentences = [Sentence(start, start + 20, [Fact(start, start + 20)]) for start in starts]
        return 3 * self.section_tokenizer.tokenize(Document(7 * line, sentences))
