"""Lossless conversions of kept values between Arrow, Python and JSON.

Python's types cannot hold every Arrow value: `datetime.time` has no nanoseconds, and `datetime` no
year 10000. So temporal and extension values are *opaque*: they stay Arrow scalars, inside plain
lists and dicts, from the input file to the output.
"""

import base64
import json
import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa

from summarizer.corpus.json_numbers import is_inexact_float

CAST_ERRORS = (pa.ArrowException, TypeError, ValueError, OverflowError)
_LIST_TYPES = (pa.ListType, pa.LargeListType, pa.FixedSizeListType)


def has_opaque_type(data_type: pa.DataType) -> bool:
    """Return whether `data_type` is or contains a temporal or extension type."""
    if pa.types.is_dictionary(data_type):
        return has_opaque_type(data_type.value_type)
    children = (data_type.field(index).type for index in range(data_type.num_fields))
    return _is_opaque(data_type) or any(map(has_opaque_type, children))


def convert_scalar(scalar: pa.Scalar) -> Any:
    """Convert `scalar` as `as_py` does, but leave opaque values as scalars."""
    if not scalar.is_valid:
        return None
    if _is_opaque(scalar.type):
        return scalar
    if pa.types.is_dictionary(scalar.type):
        return convert_scalar(scalar.value)
    if pa.types.is_struct(scalar.type):
        return {name: convert_scalar(child) for name, child in scalar.items()}
    if pa.types.is_map(scalar.type):
        return [(convert_scalar(entry[0]), convert_scalar(entry[1])) for entry in scalar.values]
    if isinstance(scalar, pa.ListScalar):
        return list(map(convert_scalar, scalar.values))
    return scalar.as_py()


def cast_value(value: Any, data_type: pa.DataType) -> Any:
    """Return `value` as `build_table` needs it for a column of `data_type`.

    A string column holds any value, as JSON text if need be.

    Raises:
        One of `CAST_ERRORS`: if the column cannot hold exactly this value.
    """
    if value is None:
        return None
    if data_type in (pa.string(), pa.large_string()):
        return _convert_to_text(value)
    if isinstance(value, pa.Scalar):
        return _cast_opaque_scalar(value, data_type)
    if pa.types.is_struct(data_type) and isinstance(value, dict):
        types = {field.name: field.type for field in data_type}
        if value.keys() <= types.keys():
            return {name: cast_value(child, types[name]) for name, child in value.items()}
    elif pa.types.is_map(data_type) and isinstance(value, list):
        key_type, item_type = data_type.key_type, data_type.item_type
        return [(cast_value(key, key_type), cast_value(item, item_type)) for key, item in value]
    elif isinstance(data_type, _LIST_TYPES) and isinstance(value, list):
        if len(value) == getattr(data_type, "list_size", len(value)):
            return [cast_value(element, data_type.value_type) for element in value]
    elif not is_inexact_float(value):
        stored = pa.scalar(value, data_type).as_py()
        is_equal = stored == value or repr(stored) == repr(value)  # NaN equals nothing.
        if is_equal and isinstance(stored, bool) == isinstance(value, bool):
            return value
    raise ValueError(f"{data_type} cannot hold the value.")


def build_table(rows: Sequence[Mapping[str, Any]], schema: pa.Schema) -> pa.Table:
    """Build a table of `schema` from `rows`, whose kept values `cast_value` has converted."""
    # pyarrow cannot build a nested extension type from Python values, but can cast to one.
    storage_schema = pa.schema(map(_get_storage_field, schema))
    table = pa.Table.from_pylist(rows, storage_schema)
    return table if storage_schema == schema else table.cast(schema)


def convert_to_json(value: Any) -> Any:
    """Convert `value` to JSON types. What JSON has no type for becomes a string, and NaN null."""
    match value:
        case dict():
            return {key: convert_to_json(child) for key, child in value.items()}
        case list() | tuple():
            return [convert_to_json(element) for element in value]
        case float() if is_inexact_float(value):
            return str(value)
        case float() if math.isinf(value):
            return json.dumps(value)
        case float():
            return None if math.isnan(value) else float(value)
        case bytes():
            return base64.b64encode(value).decode()
        case str() | int() | None:
            return value
        case pa.Scalar() if pa.types.is_temporal(value.type):
            return _format_temporal(value)
        case pa.Scalar():
            return convert_to_json(value.as_py())
    return value.isoformat() if hasattr(value, "isoformat") else str(value)


def _is_opaque(data_type: pa.DataType) -> bool:
    return pa.types.is_temporal(data_type) or isinstance(data_type, pa.BaseExtensionType)


def _convert_to_text(value: Any) -> str | None:
    value = convert_to_json(value)
    if value is None:
        return None
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text.encode(errors="backslashreplace").decode()  # UTF-8 has no unpaired surrogates.


def _cast_opaque_scalar(scalar: pa.Scalar, data_type: pa.DataType) -> Any:
    if isinstance(scalar.type, pa.BaseExtensionType):
        if scalar.type != data_type:
            raise TypeError(f"{data_type} cannot hold a {scalar.type}.")
        return cast_value(convert_scalar(scalar.value), data_type.storage_type)
    if scalar.type == data_type:
        return scalar.value
    if scalar.type.id != data_type.id or getattr(scalar.type, "tz", None) != getattr(
        data_type, "tz", None
    ):
        raise TypeError(f"{data_type} cannot hold a {scalar.type}.")
    return scalar.cast(data_type).value  # A safe cast raises on overflow and truncation.


def _get_storage_field(field: pa.Field) -> pa.Field:
    data_type = field.type
    if isinstance(data_type, pa.BaseExtensionType):
        return _get_storage_field(field.with_type(data_type.storage_type))
    if pa.types.is_struct(data_type):
        data_type = pa.struct(map(_get_storage_field, data_type))
    elif pa.types.is_map(data_type):
        data_type = pa.map_(*map(_get_storage_field, (data_type.key_field, data_type.item_field)))
    elif pa.types.is_large_list(data_type):
        data_type = pa.large_list(_get_storage_field(data_type.value_field))
    elif isinstance(data_type, _LIST_TYPES):
        list_size = getattr(data_type, "list_size", -1)
        data_type = pa.list_(_get_storage_field(data_type.value_field), list_size)
    return field.with_type(data_type)


def _format_temporal(scalar: pa.Scalar) -> str:
    """Format `scalar` as ISO 8601, or a duration as H:MM:SS, with all of its digits."""
    data_type, nanoseconds = scalar.type, 0
    coarse = scalar
    if getattr(data_type, "unit", None) == "ns":
        microseconds, nanoseconds = divmod(scalar.value, 1000)
        if pa.types.is_timestamp(data_type):
            coarse = pa.scalar(microseconds, pa.timestamp("us", data_type.tz))
        else:
            make_type = pa.duration if pa.types.is_duration(data_type) else pa.time64
            coarse = pa.scalar(microseconds, make_type("us"))
    try:
        text = convert_to_json(coarse.as_py())
    except (ValueError, OverflowError):  # Outside the range of Python's types.
        return scalar.cast(pa.string()).as_py()
    if not nanoseconds:
        return text
    return re.sub(
        r"(:\d\d:\d\d)(\.\d{6})?",
        lambda match: f"{match[1]}{match[2] or '.000000'}{nanoseconds:03d}",
        text,
        count=1,
    )
