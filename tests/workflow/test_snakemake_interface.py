"""Tests that the workflow uses only Snakemake's public interface."""

import re

from tests.workflow.harness import ROOT

WORKFLOW = ROOT / "workflow"
RULE_FILES = [ROOT / "Snakefile", WORKFLOW / "Snakefile", *WORKFLOW.glob("rules/*.smk")]


def test_rules_read_only_command_line_settings_from_workflow_object():
    text = "".join(path.read_text() for path in RULE_FILES)
    assert set(re.findall(r"\bworkflow\.(\w+)", text)) == {"config_settings", "nodes"}


def test_rules_and_plugins_read_no_private_attribute_or_stack_frame():
    plugins = list(WORKFLOW.glob("snakemake_*_plugin_*/*.py"))
    assert plugins
    for path in [*RULE_FILES, *plugins]:
        names = set(
            re.findall(r"(?<!self)\.(_[a-z]\w*)|(walk_stack|inspect|setattr)", path.read_text())
        )
        assert names <= {("_replace", "")}, path  # a method of NamedTuple
