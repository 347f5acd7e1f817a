"""Tests of the commands `stereodev export` and `stereodev compare`."""

import re
import zipfile

import pandas as pd

from stereodev.report.latex import format_latex_table
from tests.synthetic_scene import write_scene, write_sheet
from tests.workflow.harness import TABLE_TARGETS, Project


def test_exported_archive_reproduces_tables(tmp_path):
    custom_inputs = {"generators": {"dots": "code/lab.py:dots"}, "scenes": "my.tsv"}
    project = Project(
        tmp_path / "study", parts=["learning"], datasets=["natural", "dots"], **custom_inputs
    )
    write_sheet(project.directory / "my.tsv", [write_scene(project.directory, "desk", 0)])
    (project.directory / "code").mkdir()
    (project.directory / "code" / "lab.py").write_text("from noise import dots")
    generator_file = project.directory / "noise.py"
    generator_file.write_text("def dots(rng, d, n): return rng.random((2, len(d), n))")
    project.run_workflow()
    assert "Wrote a.zip" in project.run_command("export", "-o", "a.zip")
    assert "a.zip exists" in project.run_command("export", "-o", "a.zip", expect_success=False)

    extracted = Project(tmp_path / "again")
    with zipfile.ZipFile(project.directory / "a.zip") as archive:
        archive.extractall(extracted.directory)
        names = set(archive.namelist())
    assert {"tables/claims.tex", "tables/runs.csv", "figures/rmse.pdf", "versions.json"} <= names
    methods = (extracted.directory / "methods.txt").read_text()
    assert methods.startswith("Stimuli.")
    assert "torch" in methods
    assert "<" not in methods
    extracted.run_workflow(*TABLE_TARGETS)
    extracted.assert_same_tables(project)

    generator_file.write_text("def dots(rng, d, n): return rng.normal(size=(2, len(d), n))")
    assert "Wrote b.zip" in project.run_command("export", "-o", "b.zip")
    with zipfile.ZipFile(project.directory / "b.zip") as archive:
        assert b"rng.random" in archive.read("noise.py")


def test_compare_reports_settings_errors_and_verdicts(project, completed_project):
    project.update_config(network={"init_scale": 0.5}, models=["ND"])
    archive = re.search(r"That study is now (\S+)", project.run_workflow("learning"))[1]
    output = project.run_command("compare", archive, ".")
    assert "network.init_scale: 0.1 → 0.5\n" in output
    old_rmse, new_rmse = (
        study.read_table("runs").query("model == 'ND'")["test_rmse"].mean()
        for study in (completed_project, project)
    )
    assert re.search(
        rf"ND normal +{old_rmse:.4g} +{new_rmse:.4g} +.{abs(new_rmse / old_rmse - 1):.1%}", output
    )
    assert re.search(r"C2M beats ND on solid: \w+ → not tested", output)
    assert (
        project.run_command("compare", archive, completed_project.directory).count("No difference.")
        == 3
    )


def test_latex_table_escapes_special_characters():
    names = [r"\input{x} 100%", "[a] & $b_1$", "<~^#|>"]
    rows = format_latex_table(pd.DataFrame({"model": names, "p_holm": 1e-5}), "a_b").splitlines()
    assert rows[3] == r"{model} & {p\_holm} \\"
    assert rows[6] == r"{\textbackslash{}input\{x\} 100\%} & {1e-05} \\"
    assert rows[7] == r"{[a] \& \$b\_1\$} & {1e-05} \\"
    assert not re.search(r"[<~^|>]|[^\\]#", rows[8])
