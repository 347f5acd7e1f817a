"""Formatting of pydantic's validation errors in terms of config keys."""

from pydantic import ValidationError
from pydantic_core import ErrorDetails


def format_validation_errors(error: ValidationError) -> list[str]:
    """Return a one-line message for each invalid value in `error`."""
    errors = error.errors()
    # Pydantic also reports a list as too short if its items are invalid, which is redundant.
    parents = {details["loc"][:end] for details in errors for end in range(len(details["loc"]))}
    return [
        _format_error(details)
        for details in errors
        if not (details["type"] == "too_short" and details["loc"] in parents)
    ]


def _format_error(details: ErrorDetails) -> str:
    path, error_type, value = list(details["loc"]), details["type"], details["input"]
    if error_type == "extra_forbidden":
        message, path = value, path[:-1]  # `Section` stores the message as the key's value
    elif error_type == "value_error":
        message = str(details["ctx"]["error"])
    elif error_type in ("model_type", "dict_type"):
        message = f"should contain `key: value` pairs, got {value!r}"
    elif error_type == "tuple_type":
        message = f"should be a list in brackets, got {value!r}"
    elif error_type == "missing":
        message = "is missing"
    else:
        message = details["msg"].replace("Input should", "should").replace("Tuple should", "should")
        message = f"{message.replace(' after validation', '')} (got {value!r})"
    location = "".join(f", item {key + 1}" if isinstance(key, int) else f".{key}" for key in path)
    return f"{location[1:].removesuffix('.[key]')}: {message}" if location else message
