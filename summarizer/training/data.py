"""Prepared documents, in an order that depends only on the seed and not on the worker count."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from summarizer.errors import InputError
from summarizer.io import storage
from summarizer.labels.keywords import Keywords
from summarizer.labels.prepared import PREPARED_COLUMNS, Example
from summarizer.output.part_files import PartFiles
from summarizer.output.status import open_finished_job


@dataclass(frozen=True, slots=True)
class PreparedData:
    """One or more outputs of `factsum prepare`, not yet read."""

    outputs: list[PartFiles]
    document_count: int
    parser: str
    fingerprint: str
    has_tags: bool
    """Whether any of it has token tags. Formats 1 and 2 have none."""

    @classmethod
    def open(cls, directories: Sequence[str]) -> Self:
        """Open the finished `prepare` outputs in `directories`, which must share one parser."""
        jobs = [open_finished_job(directory, "prepare") for directory in directories]
        outputs, manifests = zip(*jobs, strict=True)
        parsers = {manifest["fingerprint"]["parser"] for manifest in manifests}
        if len(parsers) > 1:
            raise InputError(
                f"The data was split by different parsers ({', '.join(sorted(parsers))}). "
                "Prepare all of it with the same --parser."
            )
        # File sizes and not modification times, so that a run resumes on a copy of its data.
        sizes = [
            file.size
            for output in outputs
            for file in storage.list_files(output.directory)
            if file.uri.endswith(".parquet")
        ]
        document_count = sum(manifest["counts"]["prepared"] for manifest in manifests)
        fingerprint = hashlib.sha256(repr((document_count, sizes)).encode()).hexdigest()[:16]
        has_tags = any("rules_version" in manifest["fingerprint"] for manifest in manifests)
        return cls(list(outputs), document_count, parsers.pop(), fingerprint, has_tags)

    def to_metadata(self) -> dict[str, Any]:
        """Return what a bundle records about its training data."""
        return {
            "documents": self.document_count,
            "parser": self.parser,
            "fingerprint": self.fingerprint,
        }

    def read(self) -> Examples:
        """Read every row into memory."""
        schema = pa.schema(PREPARED_COLUMNS)
        table = pa.concat_tables(
            output.read_table(unit_index, schema)
            for output in self.outputs
            for unit_index in output.list_finished_units()
        )
        # Format 1 has no group labels, and computing them needs keywords.
        references = table["reference"].to_pylist() if table["groups"].null_count else []
        return Examples(table, np.arange(self.document_count), Keywords.fit(references))


@dataclass(frozen=True, slots=True)
class Examples:
    """The rows `row_indices` of a prepared `table`. They stay in Arrow until they are used."""

    table: pa.Table
    row_indices: NDArray[np.int64]
    keywords: Keywords

    def __len__(self) -> int:
        return len(self.row_indices)

    def take(self, indices: Iterable[int]) -> list[Example]:
        """Return the examples at `indices`."""
        rows = (self.table.slice(self.row_indices[index], 1).to_pylist()[0] for index in indices)
        return [Example.from_row(row, self.keywords) for row in rows]

    def sort_by_length(self, indices: list[int]) -> list[int]:
        """Return `indices` in order of their texts' size in bytes."""
        texts = self.table["text"]
        return sorted(indices, key=lambda index: texts[self.row_indices[index]].as_buffer().size)

    def split_validation(self, count: int) -> tuple[Examples, Examples]:
        """Return a fixed random sample of at most `count` examples, and the remaining ones."""
        indices = self.row_indices[_compute_permutation(len(self), seed=0, epoch=0)]
        sample, remainder = indices[:count], indices[count:]
        return replace(self, row_indices=sample), replace(self, row_indices=remainder)


@lru_cache(maxsize=4)
def _compute_permutation(document_count: int, seed: int, epoch: int) -> NDArray[np.int64]:
    return np.random.default_rng([seed, epoch]).permutation(document_count)


def get_batch_indices(step: int, *, batch_size: int, documents: int, seed: int) -> list[int]:
    """Return the `batch_size` document indices of `step`, which is counted from 1.

    Each epoch is a permutation of `range(documents)` that depends on `seed`. A batch may span two
    epochs, so no document is dropped.
    """
    positions = range((step - 1) * batch_size, step * batch_size)
    return [
        int(_compute_permutation(documents, seed, epoch)[offset])
        for epoch, offset in (divmod(position, documents) for position in positions)
    ]
