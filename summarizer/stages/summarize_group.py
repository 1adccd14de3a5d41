"""The stage that writes one summary for each record, whose `text` is a list of documents."""

from dataclasses import dataclass, replace

import pyarrow as pa

from summarizer.corpus.reader import Record
from summarizer.errors import InputError
from summarizer.models.facts.group import SCORES_MESSAGE, UNSUPPORTED_MODEL_MESSAGE
from summarizer.options import validate_query
from summarizer.stages.summarize import SummarizeStage
from summarizer.summary import Summary

_SPAN = pa.struct([(name, pa.int64()) for name in ("start", "end", "document_index")])
_UNIT = pa.struct([("text", pa.string()), ("score", pa.float64()), ("spans", pa.list_(_SPAN))])


@dataclass(kw_only=True)
class SummarizeGroupStage(SummarizeStage):
    """A `SummarizeStage` for groups. A record's `query` is a list too, with one for each text."""

    def __post_init__(self) -> None:
        if self.model.name == "lead" or self.model.bundle.kind != "facts":
            raise InputError(UNSUPPORTED_MODEL_MESSAGE)
        if self.options.scores:
            raise InputError(SCORES_MESSAGE)
        super().__post_init__()

    @property
    def schema(self) -> pa.Schema:
        return pa.schema(
            [("summary", pa.string()), ("units", pa.list_(_UNIT)), ("flags", pa.list_(pa.string()))]
        )

    def summarize_records(self, records: list[Record]) -> list[Summary]:
        return list(map(self._summarize_group, records))

    def _summarize_group(self, record: Record) -> Summary:
        options = self.options
        if self.has_record_queries:
            queries = set(map(validate_query, record.query or [None]))
            if len(queries) > 1:
                raise InputError(f"The group has {len(queries)} values of query_field. Use one.")
            options = replace(options, query=queries.pop())
        return self._summarizer.summarize_group(record.text, **options.to_keywords())
