"""Writing untrusted text to standard output and standard error.

A terminal executes control characters, so documents, ids, field names and paths are escaped.
"""

import json
import logging
from typing import Any

_ESCAPED_CODE_POINTS = (
    *range(0x09),  # C0 controls, except for tab and newline.
    *range(0x0B, 0x20),
    *range(0x7F, 0xA0),  # DEL and C1 controls.
    *range(0x2028, 0x202F),  # Line and paragraph separators; bidirectional overrides.
    *range(0x2066, 0x206A),  # Bidirectional isolates.
)
_ESCAPES = {
    code: f"\\x{code:02x}" if code < 0x100 else f"\\u{code:04x}" for code in _ESCAPED_CODE_POINTS
}


class StdoutClosedError(Exception):
    """The reader of standard output has closed it, as `head` does."""


def escape_text(text: str) -> str:
    """Replace the control characters of `text` by backslash escapes, except tab and newline."""
    return text.translate(_ESCAPES)


def escape_line(text: str) -> str:
    """Escape the control characters of `text`, and its newlines too."""
    return escape_text(text).replace("\n", "\\n")


def format_json(value: Any, *, indent: int | None = None) -> str:
    """Serialize `value` as JSON that `escape_text` leaves unchanged. `indent` is as for `dumps`."""
    return json.dumps(value, indent=indent).replace("\x7f", "\\u007f")


def print_text(text: str) -> None:
    """Escape `text` and write it to standard output, with a final newline.

    Raises:
        StdoutClosedError: Instead of `BrokenPipeError`, which storage can raise too.
    """
    try:
        print(escape_text(text), flush=True)
    except BrokenPipeError:
        raise StdoutClosedError from None


class EscapingFormatter(logging.Formatter):
    """Escapes each message, and indents its continuation lines so that none looks like another."""

    def format(self, record: logging.LogRecord) -> str:
        return escape_text(super().format(record)).replace("\n", "\n  ")
