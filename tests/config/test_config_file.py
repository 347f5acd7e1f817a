"""Tests of parsing, merging and writing config files."""

import json

import pytest
import yaml
from hypothesis import example, given
from hypothesis import strategies as st
from snakemake.cli import parse_config

from stereodev.config.config_file import dump_config_yaml, merge_configs, read_config
from stereodev.errors import InputError
from stereodev.experiments.validation.loading import load_config
from stereodev.experiments.validation.validator import validate_config

AMBIGUOUS_NAMES = ["no", "Null", "~", "1.10", "1.1", "010", "1e3", "1:30", "<<", "=", "2027-01-08"]


def write_file(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


def test_read_config_follows_yaml_merge_key_precedence(tmp_path):
    text = """
    a: &a {x: a, y: a}
    b: &b {y: b, z: b}
    single: &single {x: explicit, <<: *a}
    multiple: {<<: [*a, *b], z: explicit}
    chained: {<<: *single, "<<": quoted}
    alias: *b
    """
    assert read_config(write_file(tmp_path / "a.yaml", text)) == yaml.safe_load(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seeds: 1\nschedules: {<<: [[low]]}", "line 2: the merge key << .* quote it"),
        ("tests: {a: {<<: {blur: 1}, <<: {noise: 1}}}", "line 1: '<<' is given twice"),
        ("tests: &a {b: *a}", "line 1: .*recursive"),
        ("{[a]: 1}", "line 1: expected a scalar"),
        ('{"seeds": 1, "seeds": 2}', "'seeds' is given twice"),
    ],
)
def test_read_config_rejects_invalid_files(tmp_path, text, message):
    with pytest.raises(InputError, match=f"a.yaml, {message}"):
        read_config(write_file(tmp_path / "a.yaml", text))


def test_load_config_accepts_json_with_tabs_and_surrogate_pairs(tmp_path):
    text = '{\n\t"name": "\\ud83d\\udc41",\n\t"schedules": {"1.10": [[1]]},\n\t"models": [1.10]\n}'
    config = load_config([write_file(tmp_path / "a.json", text)], {}, [])
    assert (config.name, config.models) == ("👁", ("1.10",))


def test_load_config_prefers_later_sources_by_key(tmp_path):
    write_file(tmp_path / "config/config.yaml", "stimuli: {retina: 70, train_items: 1}\nseeds: 1")
    first = write_file(tmp_path / "a.yaml", "Stimuli: {train_items: 010, test_items: 2}\nseeds: 2")
    second = write_file(tmp_path / "b.json", '{"stimuli": {"test_items": 3}, "seeds": 3}')
    config = load_config([first, second], {"seeds": 4}, [tmp_path])
    stimuli = {"retina": 70, "train_items": 10, "test_items": 3}
    assert config == validate_config({"stimuli": stimuli, "seeds": 4})


def test_load_config_resolves_scenes_path_only_for_default_file(tmp_path):
    write_file(tmp_path / "config/config.yaml", "scenes: a.tsv")
    overlay = write_file(tmp_path / "b.yaml", "Scenes: b.tsv")
    assert load_config([], {}, [tmp_path]).scenes == tmp_path / "a.tsv"
    assert str(load_config([overlay], {}, [tmp_path]).scenes) == "b.tsv"


def test_merge_configs_keeps_names_that_differ_in_case():
    assert merge_configs({"A": 1}, {"A": 2, "a": 3}) == {"A": 2, "a": 3}
    assert merge_configs({"A": 1, "a": 2}, {"A": 3}) == {"A": 3, "a": 2}


def test_load_config_preserves_spelling_of_command_line_values():
    arguments = ["seeds=010", "name=!!str 1.10", "stimuli={train_items: 010}", "models=[no, 1.10]"]
    arguments += ["schedules={no: [[low]], 1.10: [[low]], 1.1: [[high]]}"]
    config = load_config([], parse_config(arguments), [])
    assert (config.seeds, config.name, config.stimuli.train_items) == (10, "1.10", 10)
    assert (config.models, list(config.schedules)) == (("no", "1.10"), ["1.1", "1.10", "no"])
    with pytest.raises(InputError, match=r"name: the name 1\.1 has type float.*\n.*--config"):
        load_config([], parse_config(["name=1.10"]), [])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("schedules: {no: [[low]]}", "schedules: the key False has type bool"),
        ("tests: {1.10: {blur: 1}}", "tests: the key 1.1 has type float"),
        ("name: 2027-01-08", "name: the name 2027-01-08 has type date"),
        ("Models: [ND, 010]", "Models: the name 8 has type int"),
        ("hypotheses: [{model: RD, beats: ND, id: 1.10}]", "hypotheses.id: the name 1.1"),
        ("rearing: {conditions: [{on: {blur: 1}}]}", "rearing.conditions: the key True"),
        ("search: {hypotheses: [no]}", "search.hypotheses: the name False"),
    ],
)
def test_load_config_rejects_names_converted_by_host_workflow(text, message):
    with pytest.raises(InputError, match=f"{message}.*\n.*Quote the name.*read_config"):
        load_config([], yaml.safe_load(text), [])


def test_load_config_accepts_numeric_and_boolean_overrides():
    raw_config = {"seeds": 3, "reproduction": False, "schedules": {"no": [[1], {"blur": 0.5}]}}
    assert load_config([], raw_config, []) == validate_config(raw_config)


@given(st.lists(st.text("01.e-_:<=~#&*,'\" xX", min_size=1, max_size=5).filter(str.strip)))
@example(AMBIGUOUS_NAMES)
def test_config_round_trips_through_yaml_and_json(tmp_path_factory, names):
    config = validate_config(
        {
            "schedules": {name: [["low"]] for name in names},
            "tests": {name: {"noise": 1e-7} for name in names},
            "models": ["ND", *names],
            "sweep": {"factors": {"tests.x.blur": [None, 1e-7]}},
        }
    )
    # Parsing YAML is slow, so only the explicit example includes the keys that don't hold `names`.
    keys = None if names == AMBIGUOUS_NAMES else {"schedules", "tests", "models", "sweep"}
    settings = config.model_dump(mode="json", include=keys)
    directory = tmp_path_factory.mktemp("study")
    yaml_file = write_file(directory / "config/config.yaml", dump_config_yaml(settings))
    json_file = write_file(directory / "a.json", json.dumps(settings))
    assert load_config([], {}, [directory]) == config
    assert load_config([yaml_file], {}, []) == config
    assert load_config([json_file], {}, []) == config
    assert load_config([], yaml.safe_load(yaml_file.read_bytes()), []) == config


def test_dump_config_yaml_quotes_the_name_null(tmp_path):
    path = write_file(tmp_path / "a.yaml", dump_config_yaml({"schedules": {"null": [["low"]]}}))
    assert list(read_config(path)["schedules"]) == ["null"]
    assert list(yaml.safe_load(path.read_bytes())["schedules"]) == ["null"]
