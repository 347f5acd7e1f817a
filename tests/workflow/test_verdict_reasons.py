"""Tests that a verdict's reason and scope appear in the table, the terminal and the report."""

from tests.workflow.harness import Project


def test_chance_level_and_shared_items_appear_in_all_outputs(tmp_path):
    project = Project(
        tmp_path / "study",
        parts=["learning"],
        seeds=4,
        seeds_per_job=4,
        models=["ND", "RD"],
        stimuli={"shared_items": True},
        filters={"temperature": 1e6},
    )
    output = project.run_workflow()
    (claim,) = project.read_table("claims").query("verdict != 'not tested'").itertuples()
    assert (claim.verdict, claim.reason) == ("inconclusive", "networks at chance")
    assert claim.claim == "RD gains nothing over ND on solid, for one item set"
    assert "for one item set (1 inconclusive, 2 not tested; networks at chance in 1)" in output
    page = project.read_report()
    assert "inconclusive: networks at chance" in page
    assert "Random stages gain nothing, for one item set" in page
    assert "new random items" not in page
