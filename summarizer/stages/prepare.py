"""The stage that segments and labels each record for training."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

import pyarrow as pa

from summarizer.corpus.reader import Record
from summarizer.corpus.rejects import BatchResult
from summarizer.labels.keywords import Keywords
from summarizer.labels.prepared import PREPARED_COLUMNS, Example
from summarizer.models.registry import ModelConfig
from summarizer.runtime.engine import resolve_precision
from summarizer.runtime.factories import DevicePlacement
from summarizer.text.version import RULES_VERSION


@dataclass(kw_only=True)
class PrepareStage:
    """A `Stage` that segments each record and labels it against its reference summary.

    Args:
        model: The bundle whose splitter the parser `builtin` is.
        parser: `builtin`, `stanza`, `spacy` or `spacy:MODEL`.
        keywords: IDF weights for the group labels. They are fitted on the job's references, so
            they may be set after the job is planned.
    """

    name: ClassVar[str] = "prepare"
    model: ModelConfig
    parser: str = "builtin"
    keywords: Keywords = field(default_factory=lambda: Keywords({}))

    @property
    def schema(self) -> pa.Schema:
        return pa.schema(PREPARED_COLUMNS)

    def get_fingerprint(self, *, use_gpu: bool = False) -> dict[str, Any]:
        fingerprint = {"parser": self.parser, "splitter": None, "rules_version": RULES_VERSION}
        if self.parser == "builtin":
            fingerprint["splitter"] = self.model.bundle.get_component("splitter").fingerprint
            fingerprint["precision"] = resolve_precision(self.model.precision, gpu=False)
        return fingerprint

    def load(self, placement: DevicePlacement | None = None) -> None:
        self._factory = self.model.create_splitter_factory(self.parser)

    def setup(self) -> None:
        self._splitter = self._factory.create(1)

    def process_batch(self, records: list[Record]) -> BatchResult:
        examples = (
            Example.from_text(self._splitter, self.keywords, record.text, record.reference)
            for record in records
        )
        return BatchResult(rows=[example.to_row() for example in examples])
