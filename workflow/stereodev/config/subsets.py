"""Serialization and loading of config subsets.

A job receives a typed config that has only the settings that its Snakemake rule declares. Reading
any other setting raises AttributeError, so every setting that affects a job's result is part of the
job's cache key.
"""

from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

from pydantic import TypeAdapter

from stereodev.config.base import Section
from stereodev.config.config import Config
from stereodev.errors import InputError


def dump_subset(config: Config, names: Iterable[str]) -> dict[str, Any]:
    """Return the settings of `config` that are listed in `names`, as JSON-compatible data.

    A name is a top-level key, such as `statistics`, or a dotted key, such as `detector.bits`.
    """
    include: dict[str, Any] = {}
    for name in names:
        if not is_setting(str(name)):
            raise InputError(f"`{name}` is not a setting")
        section, _, key = name.partition(".")
        if include.get(section) is not True:
            include[section] = include.get(section, set()) | {key} if key else True
    return config.model_dump(mode="json", include=include)


def qualify_keys(section: str, *keys: str) -> list[str]:
    return [f"{section}.{key}" for key in keys]


def is_setting(name: str) -> bool:
    """Return whether `name` is a top-level key or a `section.key` of the config."""
    section, _, key = name.partition(".")
    if section not in Config.model_fields:
        return False
    section_class = get_section_class(Config, section)
    return not key or bool(section_class and key in section_class.model_fields)


def load_subset[S: Section](section_class: type[S], values: Mapping[str, Any]) -> S:
    """Return an instance of `section_class` that has only the fields in `values`.

    `values` is the output of `dump_subset`. Model validators are skipped, because the complete
    config has already been validated.
    """
    # Passing every field prevents the construction of defaults.
    section = section_class.model_construct(None, **dict.fromkeys(section_class.model_fields))
    fields = {key: _load_field(section_class, key, value) for key, value in values.items()}
    vars(section).clear()
    vars(section).update(fields)
    return section


def _load_field[S: Section](section_class: type[S], key: str, value: Any) -> Any:
    if child_class := get_section_class(section_class, key):
        return load_subset(child_class, value)
    return _get_adapter(section_class, key).validate_python(value)


def get_section_class(parent_class: type[Section], key: str) -> type[Section] | None:
    """Return the class of the field `key` of `parent_class`, or None if it is not a section."""
    annotation = parent_class.model_fields[key].annotation
    return annotation if isinstance(annotation, type) and issubclass(annotation, Section) else None


@cache
def _get_adapter(section_class: type[Section], key: str) -> TypeAdapter:
    return TypeAdapter(section_class.model_fields[key].rebuild_annotation())


def diff_settings(old: Any, new: Any, prefix: str = "") -> dict[str, tuple[Any, Any]]:
    """Return a dict that maps each dotted key at which `old` and `new` differ to both values."""
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return {} if old == new else {prefix[:-1]: (old, new)}
    diffs = (diff_settings(old.get(key), new.get(key), f"{prefix}{key}.") for key in old | new)
    return {name: values for diff in diffs for name, values in diff.items()}
