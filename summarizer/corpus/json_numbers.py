"""JSON numbers that remember their literal."""

import math
import re
from decimal import Decimal
from typing import Any

_MAX_FLOAT_DIGITS = 17


class JsonFloat(float):
    """A float that prints as its JSON `literal`, so that the id 1.10 does not become 1.1."""

    def __init__(self, literal: str) -> None:
        self._literal = literal

    def __str__(self) -> str:
        return self._literal


def is_inexact_float(value: Any) -> bool:
    """Return whether `value` is a JSON number with more range or digits than a double has."""
    if not isinstance(value, JsonFloat) or str(value) == repr(value):
        return False
    digits = re.sub(r"[eE].*|\D", "", str(value)).strip("0")
    if math.isinf(value) or value == 0:
        return bool(digits)
    return len(digits) > _MAX_FLOAT_DIGITS and Decimal(str(value)) != Decimal(
        f"{value:.{len(digits) - 1}e}"
    )
