"""Options that override how input files are decoded."""

import codecs
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Self

from summarizer.errors import InputError


@dataclass(frozen=True, slots=True, kw_only=True)
class InputOptions:
    """The values of `--encoding` and `--input-format`.

    Attributes:
        encoding: a Python codec name for text formats. It is normalized, and UTF-8 becomes None.
        input_format: a key of `FORMATS` for every file, or None to use each file's extension.
    """

    encoding: str | None = None
    input_format: str | None = None

    def __post_init__(self) -> None:
        if self.encoding is None:
            return
        try:
            "a".encode(self.encoding)  # Unlike codecs.lookup, this refuses binary codecs.
        except (LookupError, ValueError):
            raise InputError(
                f"--encoding {self.encoding!r} is not a text encoding. "
                "Use a name such as utf-8, utf-16, cp1252 or shift_jis."
            ) from None
        name = codecs.lookup(self.encoding).name
        object.__setattr__(self, "encoding", None if name in ("utf-8", "utf-8-sig") else name)

    @classmethod
    def from_fingerprint(cls, fingerprint: Mapping[str, Any]) -> Self:
        """Return the options that a job with this `fingerprint` read its input with."""
        return cls(
            encoding=fingerprint.get("encoding"), input_format=fingerprint.get("input_format")
        )

    def get_fingerprint(self) -> dict[str, str]:
        """Return the options that differ from their defaults."""
        return {name: value for name, value in asdict(self).items() if value is not None}
