"""Tests that validation rejects names that pandas would parse as missing values in CSV files."""

import io
import re

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas._libs.parsers import STR_NA_VALUES

import stereodev
from stereodev.config.config import Config
from stereodev.errors import InputError
from stereodev.experiments.rearing.derived_config import derive_rearing_config
from stereodev.experiments.validation.loading import load_config

CLAIM = {"model": "C2M", "beats": "ND"}
CONFIG_FACTORIES = {
    "schedules": lambda name: {"schedules": {name: [{}]}},
    "generators": lambda name: {"generators": {name: print}},
    "tests": lambda name: {"tests": {name: {}}},
    "rearing.conditions": lambda name: {"rearing": {"conditions": {name: {"blur": 1}}}},
    "rearing.treatments": lambda name: {"rearing": {"treatments": {name: {"blur": 1}}}},
    "hypotheses, item 1.id": lambda name: {"hypotheses": [CLAIM | {"id": name}]},
}


def is_read_as_missing(name):
    text = pd.DataFrame({"name": [name, "other"], "value": 1}).to_csv()
    return pd.read_csv(io.StringIO(text))["name"].isna()[0]


@pytest.mark.parametrize("key", CONFIG_FACTORIES)
def test_load_config_rejects_missing_value_strings_with_valid_suggestion(key):
    # A null string as the value of `id` selects the default id, so it is not rejected.
    for name in STR_NA_VALUES - ({"", "null", "NULL"} if key.endswith(".id") else {""}):
        assert is_read_as_missing(name)
        with pytest.raises(InputError, match=f"^{key}: pandas would read") as error:
            load_config([], CONFIG_FACTORIES[key](name), [])
        (suggestion,) = re.findall("for example to '(.*)'", str(error.value))
        assert not is_read_as_missing(suggestion)
        load_config([], CONFIG_FACTORIES[key](suggestion), [])


@given(
    name=st.sampled_from(sorted(STR_NA_VALUES - {""})),
    transform=st.sampled_from([str.lower, str.upper, str.title, " {}".format, "{}s".format]),
)
def test_load_config_rejects_only_names_that_pandas_reads_as_missing(name, transform):
    name = transform(name)
    if is_read_as_missing(name):
        with pytest.raises(InputError, match="pandas"):
            load_config([], CONFIG_FACTORIES["schedules"](name), [])
    else:
        assert name in load_config([], CONFIG_FACTORIES["schedules"](name), []).schedules


def test_load_config_checks_family_name_in_lower_case():
    load_config([], {"hypotheses": [CLAIM | {"family": "NA"}]}, [])
    with pytest.raises(InputError, match="family: pandas would read the name 'nan'"):
        load_config([], {"hypotheses": [CLAIM | {"family": "NAN"}]}, [])


def test_run_reports_invalid_name_with_other_errors():
    with pytest.raises(
        InputError, match=r"seeds: .*\nschedules: pandas would read the name 'None'"
    ):
        stereodev.run(seeds=0, models=[], schedules={"None": [{}]})


def test_stored_rearing_config_accepts_missing_value_name():
    stored = Config.model_validate(CONFIG_FACTORIES["rearing.conditions"]("NA"))
    assert list(derive_rearing_config(stored).rearing.conditions) == ["NA"]
