"""The stage that summarizes each record."""

from __future__ import annotations

from collections import Counter
from dataclasses import asdict, dataclass, field, replace
from typing import TYPE_CHECKING, Any, ClassVar

from summarizer.api import create_summarizer_factory
from summarizer.corpus.reader import Record
from summarizer.corpus.rejects import BatchResult
from summarizer.errors import InputError
from summarizer.models.capabilities import check_model_options
from summarizer.models.registry import ModelConfig
from summarizer.options import SummaryOptions, validate_query
from summarizer.output.counters import FLAG_COUNTER_PREFIX
from summarizer.runtime.factories import DevicePlacement
from summarizer.summary import Summary

if TYPE_CHECKING:
    import pyarrow as pa


def build_summary_row(summary: Summary) -> dict[str, Any]:
    """Convert `summary` to the columns of `SummarizeStage.schema`."""
    units = [asdict(unit) for unit in summary.units]
    row: dict[str, Any] = {"summary": summary.text, "units": units, "flags": summary.flags}
    row["source_text"] = summary.source if summary.is_source_extracted else None
    return row | ({"scores": list(map(asdict, summary.scores))} if summary.scores else {})


@dataclass(kw_only=True)
class SummarizeStage:
    """A `Stage` that summarizes each record's text.

    Args:
        model: The model and how to run it.
        options: The options of every summary.
        has_record_queries: Whether each record has its own query, which must not be empty.
        thread_count: Inference threads in each process. None uses all cores.
    """

    name: ClassVar[str] = "summarize"
    model: ModelConfig
    options: SummaryOptions = field(default_factory=SummaryOptions)
    has_record_queries: bool = False
    thread_count: int | None = 1

    def __post_init__(self) -> None:
        if self.has_record_queries and self.options.query is not None:
            raise InputError("Set only one of query and query_field.")
        kind = "lead" if self.model.name == "lead" else self.model.bundle.kind
        check_model_options(kind, self.options, has_record_queries=self.has_record_queries)
        self.options = self.options.resolve_tokenizer()  # On the driver, for all workers.

    @property
    def schema(self) -> pa.Schema:
        # Imported here because printing summaries needs no pyarrow.
        import pyarrow as pa

        from summarizer.output.part_files import SCORES_COLUMN, SUMMARY_COLUMNS

        return pa.schema([*SUMMARY_COLUMNS, *[SCORES_COLUMN] * self.options.scores])

    def get_fingerprint(self, *, use_gpu: bool = False) -> dict[str, Any]:
        return self.model.get_fingerprint(gpu=use_gpu) | self.options.get_fingerprint()

    def load(self, placement: DevicePlacement | None = None) -> None:
        self._factory = create_summarizer_factory(self.model, placement)

    def setup(self) -> None:
        self._summarizer = self._factory.create(self.thread_count)

    def summarize_records(self, records: list[Record]) -> list[Summary]:
        """Return the summary of each of `records`."""
        if self.has_record_queries:
            options = (replace(self.options, query=validate_query(r.query)) for r in records)
            return [
                self._summarizer.summarize(record.text, **record_options.to_keywords())
                for record, record_options in zip(records, options, strict=True)
            ]
        texts = [record.text for record in records]
        return list(self._summarizer.summarize_many(texts, **self.options.to_keywords()))

    def process_batch(self, records: list[Record]) -> BatchResult:
        summaries = self.summarize_records(records)
        counters: Counter[str] = Counter()
        for summary in summaries:
            counters.update(summary.guard)
            counters.update(FLAG_COUNTER_PREFIX + flag for flag in summary.flags)
        return BatchResult(rows=list(map(build_summary_row, summaries)), counters=counters)
