"""Tests of config validation, and of the expansion of a config into schedules and sweeps."""

import math
import re
from ast import literal_eval
from graphlib import TopologicalSorter
from inspect import getdoc
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stereodev.config.config import Config
from stereodev.config.config_file import read_config
from stereodev.config.filters import FilterSettings
from stereodev.config.hypotheses import PAPER_HYPOTHESIS_IDS
from stereodev.config.reference import render_reference
from stereodev.config.schedules import build_band_schedule
from stereodev.config.stimuli import StimulusSettings
from stereodev.errors import InputError
from stereodev.experiments.robustness.parameter_sets import build_sweep_config, list_sweep_configs
from stereodev.experiments.validation.loading import load_config
from stereodev.experiments.validation.validator import validate_config
from stereodev.stats.claim_definitions import PAPER_HYPOTHESES
from stereodev.transforms.schedules import (
    assign_phase_lengths,
    get_phase_lengths,
    resolve_schedules,
)

ROOT = Path(__file__).parents[2]


@pytest.fixture
def config_loader(tmp_path):
    def load_config_text(text, **overrides):
        (tmp_path / "config").mkdir(exist_ok=True)
        (tmp_path / "config" / "config.yaml").write_text(text, encoding="utf-8")
        return load_config([], overrides, [tmp_path])

    return load_config_text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sedes: 3", "unknown key 'sedes'. Did you mean 'seeds'"),
        ("filters: {temprature: 1}", "filters: unknown key 'temprature'.*'temperature'"),
        ("models: [ND, C2N]", "models: unknown model 'C2N'.*'C2M'"),
        ("models: []", "models: give one or more"),
        ("datasets: [solids]", "datasets, item 1: unknown data set"),
        ("schedules: {A: [[low], [mid]]}", "schedules.A, item 2.*unknown band 'mid'"),
        ("schedules: {A: [[low], []]}", "schedules.A, item 2.bands: the list is empty"),
        ("schedules: {A: [low, high]}", "schedules.A: put each phase's bands in brackets"),
        ("schedules: {c2m: [[low]]}", "built in"),
        ("stimuli: {train_items: -5}", "stimuli.train_items: should be greater"),
        ("stimuli: {retina: 12}", "object_width"),
        (
            "filters: {frequencies: [0.25, 0.125, 0.0625]}",
            "filters.frequencies: must be in ascending order",
        ),
        ("seeds: 2.5", "seeds: should be a valid integer"),
        ("seeds: yes", "seeds: "),
        ("seeds: 100000\nseeds_per_job: 1", "exceed the limit.*seeds_per_job"),
        ("filters: {temperature: nan}", "filters.temperature: should be a finite"),
        ("filters: 3", "filters: should contain `key: value` pairs"),
        ("training: {device: gpu}", "training.device.*cpu, cuda"),
        ("training: {iterations: 2}", "training.iterations: 'C2M' has 3 phases"),
        ("seeds: 3\nseeds: 4", "line 2: 'seeds' is given twice"),
        ("filters:\n\ttemperature: 1", "line 2.*not tabs"),
        ("schedules: {A: [{blurr: 1}]}", "schedules.A, item 1: unknown key 'blurr'.*'blur'"),
        ("schedules: {A: [{left: {blur: -1}}]}", "schedules.A, item 1.left.blur: must be a number"),
        ("schedules: {A: [{blur: {to: 1}}]}", "blur.from: is missing"),
        ("schedules: {A: [{iterations: 3}, {}]}", "in every phase, or in none"),
        ("tests: {dim: {blur: {from: 1, to: 2}}}", "tests.dim: a test can't ramp"),
        ("tests: {Normal: {}}", "'Normal' is built in"),
        ("hypotheses: [{model: C2M}]", "hypotheses, item 1: write {model: A, beats: B}"),
        ("hypotheses: [{model: C2N, beats: ND}]", "unknown model 'C2N'. Did you mean 'C2M'"),
        ("hypotheses: [{model: RD, beats: ND, test: x}]", "unknown test 'x'.*add it under tests"),
        ("hypotheses: [{model: RD, beats: ND, family: paper}]", "the family 'paper' is reserved"),
        ("generators: {a: lab.stripes}", "generators.a: must be FILE.py:NAME"),
        ("stimuli: {min_disparity: -3}", "from 0 to 4 pixels, which doesn't cover.*phase_sign"),
        ("filters: {sigmas: [1, 2]}", "give 3 sigmas"),
        ("network: {groups: 256, units: 256}\nstimuli: {train_items: 2500}", "GB; the limit"),
        ("sweep: {factors: {schedules.A.1.blur: [1]}}", "schedules.A.1.blur|A.1.blur"),
        ("seeds 3", "key: value"),
        ("sweep: {factors: {filters.temp: [1]}}", "unknown factor 'filters.temp'"),
        ("sweep: {factors: {filters.temperature: [1, -1]}}", "sweep.factors.*temperature"),
        ("sweep: {factors: {filters.temperature: [1e-3, 0.001]}}", "given twice"),
        ("sweep: {factors: {filters.temperature: []}}", "one or more values"),
        ("sweep: {seeds: 99999}", "sweep: 16,799,832 runs exceed the limit"),
    ],
)
def test_invalid_config_raises_one_line_error_with_key(config_loader, text, message):
    with pytest.raises(InputError, match=message) as error:
        list_sweep_configs(config_loader(text))
    assert "\n" not in str(error.value)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "# only a comment",
        "\ufeffseeds: 10\r\n",
        "Seeds: '10'\nFilters: {Temperature: 1e-3}",
        "seeds: 010",
        "seeds: 1e1\nschedules:\nscenes: null",
        "datasets: Solid, noisy, planar, natural",
    ],
)
def test_load_config_normalizes_spellings_of_defaults(config_loader, text):
    assert config_loader(text) == validate_config({})


def test_validation_reports_all_errors_in_one_message(config_loader):
    text = (
        "sedes: 1\nseeds: 0\nfilters: {locations: 0, temprature: 1}\nmodels: [X, Y]\ndatasets: [z]"
    )
    with pytest.raises(InputError) as error:
        config_loader(text)
    prefixes = sorted(line.split()[0] for line in str(error.value).splitlines())
    assert prefixes == [
        "datasets,",
        "filters.locations:",
        "filters:",
        "models:",
        "models:",
        "seeds:",
        "unknown",
    ]


def test_invalid_schedule_does_not_mask_other_errors(config_loader):
    with pytest.raises(InputError) as error:
        config_loader(
            "schedules: {A: [{blurr: 1}]}\nmodels: [A, Z]\ntests: {t: {bands: mid}}\n"
            "hypotheses: [{model: A, beats: Q, test: u, dataset: v}]\ngenerators: {g: 'no.py:g'}"
        )
    names = re.findall(r"unknown [\w ]+ '(\w+)'|no file", str(error.value))
    assert [name for name in names if name != "Z"][:2] == ["blurr", "mid"]
    assert {"Z", ""} <= set(names)
    with pytest.raises(InputError) as error:
        config_loader(
            "schedules: {A: [{blurr: 1}]}\nhypotheses: [{model: A, beats: Q, test: u, dataset: v}]"
        )
    assert re.findall(r"unknown [\w ]+ '(\w+)'", str(error.value)) == ["blurr", "Q", "v", "u"]


def test_sweep_accepts_schedule_and_test_factors(config_loader):
    config = config_loader(
        "schedules: {v1.0: [{blur: 1}, {}], B: [[low]]}\ntests: {dim: {contrast: 0.5}}\n"
        "sweep: {factors: {schedules.v1.0.2.left.blur: [2, 4], schedules.v1.0.1.blur.to: [0],"
        " tests.dim.contrast: [0.1], schedules.B: [[[high]], [{noise: 1}]]}}"
    )
    *_, last = variants = list_sweep_configs(config)
    assert len(variants) == 4
    assert last.get_value("schedules") == {
        "B": [{"noise": 1}],
        "v1.0": [{"blur": {"from": 1, "to": 0}}, {"left": {"blur": 4}}],
    }
    assert last.get_value("tests.dim") == {"contrast": 0.1}


def test_overrides_are_parsed_from_text_and_merged_by_key(config_loader):
    config = config_loader(
        "filters: {locations: 20, temperature: 1}", filters={"temperature": "1e-2"}
    )
    assert (config.filters.locations, config.filters.temperature) == (20, 0.01)


def test_overrides_match_keys_case_insensitively(config_loader):
    assert config_loader("Seeds: 4", seeds=6).seeds == 6


def test_custom_schedules_are_added_and_custom_factors_replace_defaults(config_loader):
    config = config_loader(
        "models: [ND]\nschedules: {Mine: [[High], [high, low]]}\n"
        "sweep: {factors: {stimuli.label_noise: [0, 0.5]}}"
    )
    assert list(resolve_schedules(config)) == ["ND", "Mine"]
    assert [p.bands for p in resolve_schedules(config)["Mine"]] == [("high",), ("low", "high")]
    assert [variant.stimuli.label_noise for variant in list_sweep_configs(config)] == [0, 0.5]


def test_config_accepts_scalars_for_lists_and_nested_factors(config_loader):
    config = config_loader(
        "detector: {bits: 2}\nsweep: {factors: {filters: {temperature: [1, 2]}}}"
    )
    assert config.detector.bits == (2,)
    assert [variant.filters.temperature for variant in list_sweep_configs(config)] == [1, 2]


def test_default_sweep_has_eight_configs_including_the_default():
    config = validate_config({})
    variants = list_sweep_configs(config)
    assert len(variants) == 8
    assert (variants[0].seeds, len(variants[0].datasets), len(variants[0].models)) == (30, 3, 7)
    assert build_sweep_config(config, {}) in variants


@given(st.integers(1, 8), st.lists(st.integers(8, 50), min_size=1, max_size=5))
def test_assign_phase_lengths_preserves_total_iterations(phase_count, iterations):
    lengths = get_phase_lengths(
        assign_phase_lengths(build_band_schedule(*[("low",)] * phase_count), iterations)
    )
    assert sum(lengths) == sum(iterations)
    assert (
        lengths == iterations
        if phase_count == len(iterations)
        else max(lengths) - min(lengths) <= 1
    )


@pytest.mark.parametrize("preset", sorted((ROOT / "config" / "presets").glob("*.yaml")))
def test_presets_pass_validation(preset):
    assert list_sweep_configs(validate_config(read_config(preset)))


def test_config_readme_matches_generated_reference():
    stored = (ROOT / "config" / "README.md").read_text(encoding="utf-8")
    assert stored == render_reference(), "run `make reference`"


@pytest.mark.parametrize("section", [Config, FilterSettings, StimulusSettings])
def test_public_docstrings_match_fields_and_defaults(section):
    parameters = dict(re.findall(r"^(\w+) : (.*)", getdoc(section), re.MULTILINE))
    assert list(parameters) == list(section.model_fields)
    for key, description in parameters.items():
        if text := description.partition(", default ")[2]:
            default = math.pi / 2 if text == "π / 2" else literal_eval(text)
            assert default == section.model_fields[key].default


def test_schema_hypothesis_ids_match_paper_claims():
    assert tuple(PAPER_HYPOTHESES) == PAPER_HYPOTHESIS_IDS


def test_config_package_has_no_import_cycle():
    """Check that the modules of `stereodev.config` do not import each other in a cycle.

    The check includes imports under TYPE_CHECKING, which the import contracts ignore.
    """
    imports = {
        path.stem: re.findall(r"from stereodev\.config\.(\w+) import", path.read_text("utf-8"))
        for path in (ROOT / "workflow/stereodev/config").glob("*.py")
    }
    assert "base" in imports["config"]
    TopologicalSorter(imports).prepare()  # raises CycleError
