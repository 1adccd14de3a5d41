"""Inference of one Arrow type for a kept field, from all of its values in the input."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from summarizer.corpus.arrow_values import CAST_ERRORS
from summarizer.corpus.json_numbers import is_inexact_float

_MAX_LIST_DEPTH = 8
_MAX_EXACT_FLOAT_INTEGER = 2**53
# The first entry whose kinds include all of a column's gives its type.
_TYPES_BY_KINDS = [
    ({"bool"}, pa.bool_()),
    ({"int", "wide_int"}, pa.int64()),
    ({"int", "float"}, pa.float64()),
    ({"str"}, pa.string()),
]


@dataclass(slots=True)
class ColumnProfile:
    """A mergeable summary of the values of one field.

    Attributes:
        declared_types: its distinct types in Parquet schemas, in input order.
        value_kinds: the list nesting depth and the kind of each value in other formats.
    """

    declared_types: list[pa.DataType] = field(default_factory=list)
    value_kinds: set[tuple[int, str]] = field(default_factory=set)

    def add_value(self, value: Any, depth: int = 0) -> None:
        """Record a JSON or CSV `value`, which is inside `depth` lists."""
        if isinstance(value, list) and depth < _MAX_LIST_DEPTH:
            self.value_kinds.add((depth, "list"))
            for element in value:
                self.add_value(element, depth + 1)
        elif value is not None:
            self.value_kinds.add((depth, _classify_value(value)))

    def add_type(self, data_type: pa.DataType) -> None:
        """Record the `data_type` that a Parquet schema declares."""
        if data_type not in self.declared_types and not pa.types.is_null(data_type):
            self.declared_types.append(data_type)

    def merge(self, other: ColumnProfile) -> None:
        """Add the observations of `other` in place."""
        self.value_kinds |= other.value_kinds
        for data_type in other.declared_types:
            self.add_type(data_type)

    def list_candidate_types(self) -> list[pa.DataType]:
        """Return types in order of preference. The last holds every value, and others may not."""
        types = list(self.declared_types)
        if self.value_kinds and (inferred := self._infer_value_type()) not in types:
            types.append(inferred)
        if len(types) <= 1:
            return types or [pa.string()]
        schemas = [pa.schema({"": data_type}) for data_type in types]
        try:
            unified = pa.unify_schemas(schemas, promote_options="permissive")[0].type
        except CAST_ERRORS:
            return [pa.string()]
        return [unified, *(data_type for data_type in types if data_type != unified), pa.string()]

    def _infer_value_type(self) -> pa.DataType:
        leaf_depth = max(depth + (kind == "list") for depth, kind in self.value_kinds)
        leaves = {(depth, kind) for depth, kind in self.value_kinds if kind != "list"}
        if {depth for depth, _ in leaves} == {leaf_depth}:
            for kinds, data_type in _TYPES_BY_KINDS:
                if all(kind in kinds for _, kind in leaves):
                    for _ in range(leaf_depth):
                        data_type = pa.list_(data_type)
                    return data_type
        return pa.string()  # Objects and mixed values are stored as JSON text.


def _classify_value(value: Any) -> str:
    match value:
        case bool():
            return "bool"
        case int() if abs(value) <= _MAX_EXACT_FLOAT_INTEGER:
            return "int"
        case int() if -(2**63) <= value < 2**63:
            return "wide_int"
        case float() if not is_inexact_float(value):
            return "float"
        case str():
            return "str"
    return "other"
