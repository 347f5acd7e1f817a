"""Test that `list_plugins` finds all plug-in references in a config."""

from stereodev.experiments.validation.validator import validate_config
from stereodev.plugins.references import list_plugins


def test_list_plugins_includes_normalized_factor_values():
    raw_config = {
        "generators": {"a": "a.py:f", "b": "a.py:f"},
        "network": {"kind": "cells"},
        "sweep": {"factors": {"network.kind": ["cells", "b.py : Net"]}},
        "search": {"space": {"network": {"kind": ["c.py:Net"]}}},
    }
    settings = validate_config(raw_config).model_dump(mode="json")
    assert list_plugins(settings) == ("a.py:f", "b.py:Net", "c.py:Net")
    assert list_plugins({"sweep": {"seeds": 2}}) == ()
