"""Tests of the examples in docs/architecture.md, and of the error messages for invalid rules."""

import re

import pytest

from tests.workflow.harness import ROOT, append_text, read_code_blocks

pytestmark = pytest.mark.integration
MODEL, REGISTRY_ENTRY, STEP, FIGURE, RULE, CAPTION, BLOCK_STEP, BLOCK_RULES, GATHERING_STEP = (
    text for language, text in read_code_blocks(ROOT / "docs" / "architecture.md")
)
NORMS_TARGET, SPREAD_TARGET = "results/tables/norms.csv", "results/tables/spread.csv"


def add_examples(project, checkout, old="", new=""):
    """Add the example code to a copy of the source tree, with `old` replaced by `new`."""
    package = project.copy_checkout(checkout)
    files = {
        "pipeline/steps/spread.py": STEP,
        "report/figures/spread.py": FIGURE,
        "pipeline/steps/weigh.py": BLOCK_STEP,
        "pipeline/steps/norms.py": GATHERING_STEP,
        "report/captions/spread.rst": CAPTION,
        "../rules/learning.smk": "\n".join([RULE, BLOCK_RULES]),
    }
    assert any(old in text for text in files.values())
    for name, text in files.items():
        append_text(package / name, text.replace(old, new))


def test_example_rules_publish_outputs_and_run_only_new_seeds(project, tmp_path):
    add_examples(project, tmp_path / "checkout")
    project.run_workflow("learning")
    assert "How much the seeds differ" in project.read_report()
    assert project.read_table("spread")["model"].tolist() == ["ND", "C2M"]
    assert (project.read_table("norms")["norm"] > 0).sum() == 4
    project.update_config(seeds=3)
    assert project.count_pending_jobs(NORMS_TARGET)["weigh"] == 1


def test_example_model_kind_trains_and_reruns_after_edit(project, tmp_path):
    package = project.copy_checkout(tmp_path / "checkout")
    append_text(package / "models" / "correlator.py", MODEL)
    registry, anchor = package / "models" / "registry.py", "    CELLS: ModuleKind("
    registry.write_text(registry.read_text().replace(anchor, REGISTRY_ENTRY + anchor))
    project.update_config(network={"kind": "correlator"}, datasets=["planar"])
    project.run_workflow("learning")
    runs = project.read_table("runs")
    assert (runs["test_rmse"] < runs["guess_rmse"]).all()
    assert "correlator" in project.read_report()
    append_text(package / "models" / "correlator.py", "VERSION = 2\n")
    assert project.count_pending_jobs("learning")["train"] == len(runs)


RUNS_INPUT = "runs=get_outputs(rules.runs)"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            RUNS_INPUT,
            'runs="results/tables/runs.parquet"',
            "must give the input results/tables/runs.",
        ),
        (RUNS_INPUT, "runs=lambda _: get_outputs(rules.runs)", "must give the input runs/"),
        ("(rules.runs)", '(rules.runs, "run.parquet")', "rule runs has 0 outputs run.parquet"),
        ("(rules.runs)", "(rules.comparisons)", "rule comparisons has 2 outputs *.parquet"),
        ("<cache>/spread/", "<cache>/spreads/", "rule spreads needs steps/spreads.py"),
        ("spread/{key}", "spread", "must be <cache>/RULE/{key}/"),
        ("norms-{seeds}", "{seeds}", "NAME[-{seeds}].SUFFIX"),
        ("{key}/norms-{seeds}", "{key}/{key}-norms-{seeds}", "[{WILDCARD}/]NAME"),
        ('"learning", rules.spread', '"lerning", rules.spread', "unknown part `lerning`"),
        ('{key}", "norms"', '{key}", "power"', "two rules publish tables/power.parquet"),
        ("rules.norms)", "rules.weigh)", "has wildcards: gather it first"),
        ('"statistics.alpha"', '"statistics.alfa"', "`statistics.alfa` is not a setting"),
        ('select_settings("statistics.alpha")', "lambda _: {}", "has a function in `params`"),
        ('"statistics.alpha"', '"seeds"', "reads `statistics`: add it to `select_settings`"),
        (
            "write_figures(job, FIGURES, spread=spread)",
            "",
            "steps/spread.py did not write spread.p",
        ),
    ],
)
def test_invalid_rule_fails_with_specific_message(project, tmp_path, old, new, message):
    add_examples(project, tmp_path / "checkout", old, new)
    output = project.run_workflow(SPREAD_TARGET, NORMS_TARGET, expect_success=False)
    assert message in output
    assert not re.search("Traceback|Check that the disk", output)
