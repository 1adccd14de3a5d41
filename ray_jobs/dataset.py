"""Summarization as a step in a user's own Ray Data pipeline."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Unpack

import pyarrow as pa
import ray
import ray.data

from ray_jobs.execution.cluster import CPU_NODE_SELECTOR, get_resource_count, wait_for_gpu
from ray_jobs.startup import WORKER_ENVIRONMENT, is_local_ray, start_ray
from summarizer.corpus.fields import FieldError, Fields
from summarizer.corpus.passthrough import deduplicate_column_names
from summarizer.corpus.reader import Record
from summarizer.corpus.rejects import process_records
from summarizer.errors import InputError
from summarizer.models.registry import ModelConfig
from summarizer.options import SummaryKeywords, SummaryOptions
from summarizer.runtime.factories import LOCAL_GPU
from summarizer.stages.protocol import Stage
from summarizer.stages.summarize import SummarizeStage
from summarizer.stages.summarize_group import SummarizeGroupStage

_BATCH_SIZE = 64


def summarize_dataset(
    dataset: ray.data.Dataset,
    *,
    model: str | Path = "facts",
    text_field: str | None = None,
    query_field: str | None = None,
    group_by: str | None = None,
    workers: int | None = None,
    gpu: bool = False,
    base: str | Path | Sequence[str | Path] = (),
    **options: Unpack[SummaryKeywords],
) -> ray.data.Dataset:
    """Return `dataset` with the summary columns of `factsum summarize`, and `error`, added.

    No row is dropped: one that cannot be summarized has the reason in `error`. An existing column
    with one of these names is renamed to `input_<name>`.

    Args:
        dataset: the input rows.
        model: as for `Summarizer.load`.
        text_field: the field that holds the text. By default, `text` or `article`.
        query_field: the field that holds each row's query.
        group_by: a column. The rows that share a value become one row with one summary, in which
            each other column is a list. A span's `document_index` is an index into those lists.
        workers: the maximum number of actors. By default, the pool grows with the cluster.
        gpu: whether each actor has a GPU. If the cluster has none, this call waits for one.
        base: as for `Summarizer.load`.
        options: as for `Summarizer.summarize`.

    Raises:
        InputError: if an argument is invalid, or `dataset` lacks a field.
        JobError: if the wait for a GPU times out.
    """
    if workers is not None and workers < 1:
        raise InputError(f"workers={workers} must be at least 1.")
    stage = (SummarizeStage if group_by is None else SummarizeGroupStage)(
        model=ModelConfig.from_name_or_path(model, bases=base),
        options=SummaryOptions(**options),
        has_record_queries=query_field is not None,
    )
    start_ray()
    fields = Fields(text=text_field, query=query_field)
    _check_fields(dataset, fields, group_by)
    stage.load(LOCAL_GPU if gpu else None)
    if gpu and not get_resource_count("GPU"):
        if is_local_ray():
            raise InputError("gpu=True cannot be met: Ray has no GPU.")
        wait_for_gpu()
    # An actor that held the only CPU would starve the pipeline's other operators.
    has_one_cpu = get_resource_count("CPU") == 1
    max_size = workers or (1 if has_one_cpu and not gpu else None)
    arguments: dict[str, Any] = {
        "batch_format": "pyarrow",
        # In a list, so that Ray passes the reference and stores the stage only once.
        "fn_constructor_args": ([ray.put(stage)], fields),
        "compute": ray.data.ActorPoolStrategy(min_size=1, max_size=max_size),
        "num_cpus": 0 if has_one_cpu else 1,
        "num_gpus": int(gpu),
        "label_selector": None if gpu else CPU_NODE_SELECTOR,
        "runtime_env": {"env_vars": WORKER_ENVIRONMENT},
    }
    if group_by is None:
        return dataset.map_batches(_StageActor, batch_size=_BATCH_SIZE, **arguments)
    actor_class: Any = _GroupActor  # Ray's annotation does not allow `fn_args`.
    return dataset.groupby(group_by).map_groups(actor_class, fn_args=(group_by,), **arguments)


def _check_fields(dataset: ray.data.Dataset, fields: Fields, group_by: str | None) -> None:
    """Raise FieldError unless each field matches once. An empty `dataset` may have no schema."""
    schema = dataset.schema()
    if schema is None or not schema.names:
        return
    types = schema.base_schema.types
    template = dict(zip(schema.names, map(_build_template_value, types), strict=True))
    for role in ["text", *["query"] * (fields.query is not None)]:
        if (count := len(fields.find_values(template, role))) != 1:
            raise FieldError.from_lookup(fields.get_names(role), count, template, f"{role}_field")
    if group_by is not None and group_by not in schema.names:
        raise FieldError.from_lookup([group_by], 0, template, "group_by")


def _build_template_value(data_type: Any) -> dict[str, Any] | None:
    """Return a value with the nested field names of `data_type`, in which to look up a name."""
    if not isinstance(data_type, pa.StructType):
        return None
    return {field.name: _build_template_value(field.type) for field in data_type}


class _StageActor:
    """Appends a stage's columns, and `error`, to each batch."""

    def __init__(self, stage_refs: list[ray.ObjectRef], fields: Fields) -> None:
        self._stage: Stage = ray.get(stage_refs[0])
        self._stage.setup()
        self._fields = fields
        self._added_schema = self._stage.schema.append(pa.field("error", pa.string()))

    def __call__(self, batch: pa.Table) -> pa.Table:
        pairs = zip(
            self._read_values(batch, "text"), self._read_values(batch, "query"), strict=True
        )
        records = [
            Record(file="", row=index, text=text, query=query)
            for index, (text, query) in enumerate(pairs)
        ]
        return self._append_results(batch, records)

    def _read_values(self, batch: pa.Table, role: str) -> list[Any]:
        """Return each row's value of the field for `role`, or None where it has none."""
        fields = self._fields
        if role == "query" and fields.query is None:
            return [None] * len(batch)
        names = [name for name in batch.column_names if fields.matches_role(name, role)]
        rows = batch.select(names).to_pylist()
        return [next(iter(fields.find_values(row, role)), None) for row in rows]

    def _append_results(self, batch: pa.Table, records: list[Record]) -> pa.Table:
        result = process_records(records, self._stage)
        rows = result.rows + [reject | {"error": reject["reason"]} for reject in result.rejects]
        rows.sort(key=lambda row: row["source"]["row"])
        added = pa.Table.from_pylist(rows, self._added_schema)
        names = batch.column_names
        clashes = [name for name in names if name in added.column_names]
        new_names = dict(zip(clashes, deduplicate_column_names(clashes, names), strict=True))
        return pa.table(
            [*batch.columns, *added.columns],
            names=[*(new_names.get(name, name) for name in names), *added.column_names],
        )


class _GroupActor(_StageActor):
    """Reduces the rows of a group to one row of lists, and appends its summary."""

    def __call__(self, group: pa.Table, key_name: str) -> pa.Table:  # type: ignore[override]
        # A shuffle has no stable order, and `document_index` must be reproducible.
        texts = self._read_values(group, "text")
        order = sorted(range(len(texts)), key=lambda index: str(texts[index]))
        group = group.take(order)
        columns = [
            column[:1]
            if name == key_name
            else pa.ListArray.from_arrays([0, len(group)], column.combine_chunks())
            for name, column in zip(group.column_names, group.columns, strict=True)
        ]
        texts, queries = [texts[index] for index in order], self._read_values(group, "query")
        record = Record(file="", row=0, text=texts, query=queries)
        return self._append_results(pa.table(columns, names=group.column_names), [record])
