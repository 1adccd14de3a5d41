"""Lookup of a row's text, id, reference summary and kept fields by name."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from functools import lru_cache
from typing import Any
from urllib.parse import unquote

from summarizer.corpus.options import InputOptions
from summarizer.errors import InputError

type Values = dict[str, Any]
"""A decoded row, by field name."""

DEFAULT_NAMES = {
    "text": ("text", "article"),
    "id": ("id",),
    "reference": ("highlights", "summary"),
}
WILDCARD = "*"
_MAX_LISTED_NAMES = 40
_MAX_LISTED_NAME_CHARS = 60


class FieldError(InputError):
    """A field is missing, or its name matches more than one field."""

    @classmethod
    def from_lookup(
        cls, names: Iterable[str], match_count: int, available_names: Iterable[str], option: str
    ) -> "FieldError":
        """Report `match_count` matches of `names` in `available_names`, and suggest `option`."""
        return cls(
            f"{'More than one' if match_count else 'No'} field is named "
            f"{' or '.join(map(repr, names))}. The fields are: "
            f"{format_field_names(available_names)}. Choose one with {option}."
        )


@dataclass(frozen=True, slots=True, kw_only=True)
class Fields:
    """What a job reads from each input file. A name of None stands for `DEFAULT_NAMES`.

    Attributes:
        text: the field that holds the document.
        id: the field that identifies the row.
        reference: the field that holds the reference summary.
        needs_reference: whether every row must have a reference summary.
        group: the field whose value partitions the rows of an evaluation.
        query: the field that holds the query of the summary.
        keep: the fields that are copied to the output. A row may lack them.
        input_options: the encoding and format of the files.
    """

    text: str | None = None
    id: str | None = None
    reference: str | None = None
    needs_reference: bool = False
    group: str | None = None
    query: str | None = None
    keep: tuple[str, ...] = ()
    input_options: InputOptions = field(default_factory=InputOptions)

    def get_fingerprint(self) -> dict[str, Any]:
        """Return this object's entries in a job's fingerprint."""
        fields = asdict(self)
        del fields["input_options"]
        if not self.query:  # As in a job that is older than the option.
            del fields["query"]
        keep = fields.pop("keep") or None
        return {"keep": keep, "fields": fields} | self.input_options.get_fingerprint()

    def get_names(self, role: str) -> tuple[str, ...]:
        """Return the candidate names for `role`: "text", "id", "reference", "group" or "query"."""
        name = getattr(self, role)
        return (name,) if name else DEFAULT_NAMES[role]

    def matches_role(self, column: str, role: str) -> bool:
        """Return whether the top-level `column` is, or contains, the field for `role`."""
        return _matches_any(column, self.get_names(role))

    def uses_column(self, column: str) -> bool:
        """Return whether the top-level `column` has to be read."""
        return (
            WILDCARD in self.keep
            or _matches_any(column, self.keep)
            or any(self.matches_role(column, role) for role in ("id", *self._get_required_roles()))
        )

    def find_values(self, values: Any, role: str) -> list[Any]:
        """Return every value in the row `values` whose name matches `role`."""
        return [value for name in self.get_names(role) for value in find_field_values(values, name)]

    def get_id(self, values: Values, uri: str) -> Any:
        """Return the id of the row `values` of the file `uri`, or None if it has none."""
        return self._get_value("id", values, uri)

    def get_required_values(self, values: Values, uri: str) -> Values:
        """Return the values of the required roles in the row `values` of the file `uri`."""
        return {role: self._get_value(role, values, uri) for role in self._get_required_roles()}

    def get_kept_values(self, values: Values, uri: str) -> Values:
        """Return the kept fields that the row `values`, or a partition key of `uri`, has."""
        kept = {}
        for name in self.keep:
            for source in (values, parse_partition_keys(uri)):
                if name not in source:
                    # If both "a" and "A" are kept, neither stands in for the other.
                    source = {
                        key: value
                        for key, value in source.items()
                        if key not in self.keep or normalize_name(key) != normalize_name(name)
                    }
                if matches := find_field_values(source, name):
                    if len(matches) > 1:
                        raise FieldError.from_lookup([name], len(matches), source, "--keep")
                    kept[name] = matches[0]
                    break
        return kept

    def _get_required_roles(self) -> list[str]:
        named_roles = (role for role in ("group", "query") if getattr(self, role))
        return ["text", *["reference"] * self.needs_reference, *named_roles]

    def _get_value(self, role: str, values: Values, uri: str) -> Any:
        # A directory name such as `text=old` is metadata, never a document or a summary.
        partition_keys = parse_partition_keys(uri) if role in ("id", "group") else {}
        matches = self.find_values(values, role) or self.find_values(partition_keys, role)
        if len(matches) == 1:
            return matches[0]
        if not matches and role == "id" and not self.id:
            return None
        option = "--by" if role == "group" else f"--{role}-field"
        raise FieldError.from_lookup(
            self.get_names(role), len(matches), partition_keys | values, option
        )


def format_field_names(names: Iterable[str]) -> str:
    """Quote `names` for a message, with control characters escaped and the length bounded."""
    names = list(names)
    quoted = [
        repr(name[:_MAX_LISTED_NAME_CHARS]) + "..." * (len(name) > _MAX_LISTED_NAME_CHARS)
        for name in names[:_MAX_LISTED_NAMES]
    ]
    if len(names) > len(quoted):
        quoted.append(f"and {len(names) - len(quoted):,} more")
    return ", ".join(quoted) or "(none)"


@lru_cache(maxsize=1)
def parse_partition_keys(uri: str) -> Values:
    """Return the Hive partition keys in the directory names of `uri`, such as `date=2026/`."""
    pairs = (directory.split("=", 1) for directory in uri.split("/")[:-1] if "=" in directory)
    return {name: unquote(value) for name, value in pairs}


def normalize_name(name: str) -> str:
    """Return the form of the field `name` that ignores letter case and surrounding spaces."""
    return name.strip().casefold()


def find_field_values(values: Any, name: str) -> list[Any]:
    """Look up `name` in `values`: exactly, else in any letter case, else as a dotted path."""
    if not isinstance(values, dict):
        return []
    if name in values:
        return [values[name]]
    normalized = normalize_name(name)
    matches = [value for key, value in values.items() if normalize_name(key) == normalized]
    outer_name, dot, inner_name = name.partition(".")
    if matches or not dot:
        return matches
    return [
        value
        for nested in find_field_values(values, outer_name)
        for value in find_field_values(nested, inner_name)
    ]


def _matches_any(column: str, names: Sequence[str]) -> bool:
    column = normalize_name(column)
    return any(column in (name, name.partition(".")[0]) for name in map(normalize_name, names))
