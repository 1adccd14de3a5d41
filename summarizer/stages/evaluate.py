"""The stage that scores summaries against each record's reference."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

import pyarrow as pa

from summarizer.conversion.markup import convert_markup
from summarizer.corpus.reader import FileSplit, Record
from summarizer.corpus.rejects import BatchResult
from summarizer.errors import InputError, JobError
from summarizer.evaluation.metrics import compute_metrics
from summarizer.labels.prepared import split_reference_lines
from summarizer.models.registry import ModelConfig
from summarizer.output.stored_summaries import StoredSummaries
from summarizer.runtime.factories import DevicePlacement
from summarizer.stages.summarize import SummarizeStage
from summarizer.summary import Summary


@dataclass(kw_only=True)
class EvaluateStage:
    """A `Stage` whose rows hold `compute_metrics` of each system, and the record's group.

    Args:
        summarize_stages: One for each model to score.
        stored_summaries: The outputs of `factsum summarize` to score, by name. Each batch reads
            only the part files that cover its records.
        markup: The markup of each record's text, as the baselines read it.
    """

    name: ClassVar[str] = "evaluate"
    summarize_stages: list[SummarizeStage]
    stored_summaries: dict[str, StoredSummaries] = field(default_factory=dict)
    markup: str = "auto"

    @property
    def schema(self) -> pa.Schema:
        return pa.schema([("metrics", pa.list_(pa.list_(pa.float64()))), ("group", pa.string())])

    @property
    def system_names(self) -> list[str]:
        """The names of the systems, in the order of each row's `metrics` after Lead-3."""
        return [*(stage.model.name for stage in self.summarize_stages), *self.stored_summaries]

    def get_fingerprint(self, *, use_gpu: bool = False) -> dict[str, Any]:
        return {
            "models": [stage.get_fingerprint(use_gpu=use_gpu) for stage in self.summarize_stages],
            "markup": self.markup,
            "summaries": list(self.stored_summaries),
            "baseline": ModelConfig.from_name_or_path("lead").get_fingerprint(gpu=False),
        }

    def load(self, placement: DevicePlacement | None = None) -> None:
        # The baselines always use the shipped splitter, so that reports are comparable.
        self._splitter_factory = ModelConfig.from_name_or_path("lead").create_splitter_factory()
        for stage in self.summarize_stages:
            stage.load(placement)

    def setup(self) -> None:
        self._splitter = self._splitter_factory.create(1)
        for stage in self.summarize_stages:
            stage.setup()

    def process_batch(self, records: list[Record]) -> BatchResult:
        summaries_by_system = [
            *(stage.summarize_records(records) for stage in self.summarize_stages),
            *(self._read_summaries(name, records) for name in self.stored_summaries),
        ]
        rows = []
        for record, *summaries in zip(records, *summaries_by_system, strict=True):
            reference = "\n".join(split_reference_lines(record.reference))
            document = self._splitter.split(convert_markup(record.text, self.markup))
            metrics = compute_metrics(document, reference, summaries)
            rows.append({"metrics": metrics.tolist(), "group": str(record.group)})
        return BatchResult(rows=rows)

    def _read_summaries(self, name: str, records: list[Record]) -> list[Summary]:
        splits = [FileSplit(record.file, record.row, rows=1) for record in records]
        try:
            summaries = self.stored_summaries[name].read_summaries(splits)
        except (InputError, OSError) as error:  # An unreadable part file must not reject rows.
            raise JobError(str(error)) from error
        if any((record.file, record.row) not in summaries for record in records):
            raise InputError(f"{name} has no summary of this row.")
        return [summaries[record.file, record.row] for record in records]
