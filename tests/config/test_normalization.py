"""Tests that equivalent spellings of a value serialize identically and so share a cache key."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stereodev.config.config import Config
from stereodev.config.factors import DERIVED_FACTORS, FACTORS
from stereodev.errors import InputError
from stereodev.experiments.robustness.parameter_sets import list_sweep_configs
from stereodev.experiments.validation.validator import validate_config

DEFAULTS = Config()
CANONICAL_VALUES = {
    factor: [DEFAULTS.get_value(factor)] for factor in FACTORS if factor not in DERIVED_FACTORS
}
CANONICAL_VALUES |= {
    "network.kind": ["cells", None],
    "schedules.v1.0": [[{"bands": ["low"]}, {"blur": 2.0}]],
    "schedules.v1.0.1": [{"iterations": 10, "left": {"noise": 0.001}}],
    "schedules.v1.0.1.blur": [1.0, {"from": 4.0, "to": 0.0}, None],
    "schedules.v1.0.1.left.blur.to": [0.0],
    "schedules.v1.0.1.iterations": [10],
    "schedules.v1.0.1.bands": [["low", "high"]],
    "tests.dim": [{"contrast": 0.5}],
    "tests.dim.restore_contrast": [True, False],
}
# These derived factors are separate because a config cannot vary both a derived factor and the
# list-valued setting that it controls.
CANONICAL_DERIVED_VALUES = {"filters.band_ratio": [2.0, 1.5], "training.total_iterations": [30]}


def generate_spellings(value):
    match value:
        case dict():
            return st.fixed_dictionaries({k: generate_spellings(v) for k, v in value.items()})
        case list():
            return st.tuples(*map(generate_spellings, value)).map(list)
        case None:
            return st.sampled_from([None, "null", "~"])
        case bool():
            return st.sampled_from([value, str(value), json.dumps(value), "yes" if value else "no"])
        case str():
            return st.sampled_from([value, value.upper(), value.title()])
    number = int(value) if value == int(value) else value
    return st.sampled_from([number, float(value), str(number), f"0{number}", f"{value:.17e}"])


def serialize_config(raw_config):
    """Validate `raw_config` and return it as JSON text, which distinguishes 1 from 1.0."""
    return json.dumps(validate_config(raw_config).model_dump(mode="json"))


@pytest.mark.parametrize("canonical_values", [CANONICAL_VALUES, CANONICAL_DERIVED_VALUES])
@given(data=st.data())
def test_factor_values_serialize_identically_in_any_spelling(canonical_values, data):
    values = data.draw(generate_spellings(canonical_values))
    config = validate_config({"sweep": {"factors": values}, "search": {"space": values}})
    settings = config.model_dump(mode="json")
    expected = json.dumps(canonical_values, sort_keys=True)
    assert json.dumps(settings["sweep"]["factors"], sort_keys=True) == expected
    assert json.dumps(settings["search"]["space"], sort_keys=True) == expected


@pytest.mark.parametrize(
    ("factor", "first", "second"),
    [
        ("filters.temperature", {"from": "1e-3", "to": "1"}, {"from": 0.001, "to": 1.0}),
        ("training.iterations", ["10, 10, 15"], [[10, 10, 15]]),
        ("schedules.A", [[["Low"]]], [[{"bands": ["low"]}]]),
        ("schedules.A.1", [["High", "1"]], [{"bands": [1, "high"]}]),
    ],
)
def test_ranges_and_short_forms_serialize_identically(factor, first, second):
    configs = [{"search": {"space": {factor: values}}} for values in (first, second)]
    assert serialize_config(configs[0]) == serialize_config(configs[1])


def test_built_in_names_serialize_identically_in_any_case():
    def build_config(convert):
        claim = {"model": "C2M", "beats": "ND", "dataset": "solid", "test": "normal", "family": "a"}
        return {
            "hypotheses": [{key: convert(name) for key, name in claim.items()}],
            "sweep": {"datasets": [convert("solid")]},
            "search": {"datasets": [convert("noisy")], "hypotheses": [convert("order")]},
            "rearing": {"dataset": convert("pink")},
        }

    assert serialize_config(build_config(str.swapcase)) == serialize_config(build_config(str))


def test_explicit_defaults_serialize_like_omitted_values():
    assert serialize_config(DEFAULTS.model_dump(mode="json")) == serialize_config({})


def test_null_string_selects_default_sigmas():
    filters = {"frequencies": [0.1, 0.2]}
    with_null = filters | {"sigmas": "null"}
    assert serialize_config({"filters": with_null}) == serialize_config({"filters": filters})


def test_stored_factor_strings_are_parsed_and_invalid_values_fail_only_in_sweep():
    stored = Config.model_validate({"sweep": {"factors": {"filters.temperature": ["1e-3", "hot"]}}})
    assert stored.sweep.factors == {"filters.temperature": [0.001, "hot"]}
    with pytest.raises(InputError, match=r"sweep\.factors: at .*hot"):
        list_sweep_configs(stored)
