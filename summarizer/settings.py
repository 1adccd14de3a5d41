"""Validation of the settings in recipes and bundles."""

from dataclasses import fields
from typing import Any, Literal, get_args, get_origin

from summarizer.errors import InputError


def require_positive(settings: object, *names: str) -> None:
    """Raise InputError if an attribute of `settings` in `names` is zero or negative."""
    for name in names:
        if (value := getattr(settings, name)) is not None and value <= 0:
            raise InputError(f"The setting {name} must be above 0, not {value}.")


def build_settings[T](settings_class: type[T], values: dict[str, Any]) -> T:
    """Convert the table `values` to an instance of the dataclass `settings_class`.

    Raises:
        InputError: if a key is unknown or missing, or a value has the wrong type or range.
    """
    # Imported here so that the model and training modules import without it.
    import msgspec

    types = {field.name: field.type for field in fields(settings_class)}  # type: ignore[arg-type]
    # msgspec ignores unknown keys when it converts to a dataclass.
    for name in values:
        if name not in types:
            raise InputError(f"There is no setting {name}. The settings are {', '.join(types)}.")
    try:
        return msgspec.convert(values, settings_class)
    except msgspec.ValidationError as error:
        if isinstance(error.__cause__, InputError):  # Raised by __post_init__.
            raise error.__cause__ from None
        cause, _, name = str(error).removesuffix("`").partition(" - at `$.")
        if name not in types:
            raise InputError(f"Invalid settings: {error}.") from None
        if get_origin(types[name]) is Literal:
            cause = f"Expected {' or '.join(map(repr, get_args(types[name])))}"
        raise InputError(f"The setting {name} cannot be {values[name]!r}. {cause}.") from None
