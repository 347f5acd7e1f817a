"""Access to nested config data by dotted keys, such as `schedules.A.1.blur`."""

from typing import Any

from stereodev.config.base import match_choice
from stereodev.errors import InputError


def convert_tuples_to_lists(value: Any) -> Any:
    """Return a recursive copy of `value` in which every tuple is a list."""
    if isinstance(value, dict):
        return {key: convert_tuples_to_lists(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [convert_tuples_to_lists(item) for item in value]
    return value


def locate_key(container: Any, dotted_key: str) -> tuple[Any, Any]:
    """Return the innermost dict or list on the path `dotted_key`, and the final key or index.

    List indices in `dotted_key` start at 1. The function may modify `container`: it inserts a
    missing `left` or `right` entry, and it converts a number to a ramp if `dotted_key` refers to
    the ramp's `from` or `to`.
    """
    is_list = isinstance(container, list)
    keys = [str(index + 1) for index in range(len(container))] if is_list else list(container)
    # A user-defined name can contain a dot, so the longest matching prefix is used.
    prefixes = [key for key in keys if f"{dotted_key}.".lower().startswith(f"{key}.".lower())]
    head = max(prefixes, key=len) if prefixes else dotted_key.partition(".")[0]
    tail = dotted_key[len(head) + 1 :]
    if is_list or (tail and head not in ("left", "right")):
        try:
            head = match_choice(head, keys, "entry")
        except ValueError as error:
            raise InputError(f"{dotted_key}: {error}") from None
    key: Any = int(head) - 1 if is_list else head
    if not tail:
        return container, key
    child = container[key] if is_list else container.setdefault(key, {})
    if not isinstance(child, dict | list):
        child = container[key] = {"from": child, "to": child}
    return locate_key(child, tail)
