"""Benchmark the workflow targets against plain Snakemake, with an empty and a complete cache."""

import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from tests.benchmarks.measuring import (
    HELD_OUT_SIZES,
    configure_project,
    measure_workflow_run,
    print_header,
    print_row,
)
from tests.synthetic_scene import write_scene, write_sheet
from tests.workflow.harness import Project

SCRIPT_JOBS = """
rule all:
    input: expand("{{job}}.done", job=range({jobs}))
rule job:
    output: touch("{{job}}.done")
    script: "job.py"
"""
ONE_RULE = 'rule all:\n    input: "Snakefile"\n'
CASES = {
    "`learning`, 100 seeds": ("learning", {"seeds": 100}),
    "`learning`, without the reproduction": ("learning", {"reproduction": False}),
    "`learning`, 10 tests": (
        "learning",
        {"tests": {f"blur {n}": {"blur": n} for n in range(1, 11)}},
    ),
    "`learning`, 2,500 items": ("learning", {"stimuli": {"train_items": 2500}}),
    "`learning`, 200 iterations": ("learning", {"training": {"iterations": [60, 60, 80]}}),
    "`learning`, other sizes": ("learning", HELD_OUT_SIZES),
    "`all` without `populations`": ("all", {"parts": ["learning", "detection"]}),
    "`all` without the reproduction too": (
        "all",
        {"parts": ["learning", "detection"], "reproduction": False},
    ),
    "`detection`, 16 levels too": ("detection", {"detector": {"bits": [1, 2, 3, 4]}}),
    "`detection`, ten times the trials and N": (
        "detection",
        {"detector": {"monte_carlo_trials": 200_000, "sensor_counts": [1, 10, 100, 1000, 10_000]}},
    ),
}


def create_reference_project(directory, snakefile):
    """Return a project in `directory` that runs the rules in `snakefile` without stereodev."""
    project = Project(directory)
    project.launcher = [sys.executable, "-m", "snakemake"]
    (directory / "Snakefile").write_text(snakefile)
    (directory / "job.py").write_text("import torch\n")
    return project


def main():
    with TemporaryDirectory() as temporary:
        root = Path(temporary)
        print_header(
            "From nothing, `--cores 8`", "Seconds", "Against `learning`", "Largest process"
        )
        learning = configure_project(Project(root / "learning"))
        learning_cost = measure_workflow_run(learning, "learning")

        def print_measurement(name, seconds, megabytes):
            print_row(
                name, f"{seconds:.1f}", f"{seconds / learning_cost[0]:.2f}", f"{megabytes:.0f} MB"
            )

        print_measurement("`learning`", *learning_cost)
        job_count = len(learning.get_training_mtimes())
        scripts = create_reference_project(
            root / "scripts", SCRIPT_JOBS.format(jobs=job_count // 10)
        )
        seconds, megabytes = measure_workflow_run(scripts)
        print_measurement(
            f"{job_count} `script:` jobs that import torch, from a tenth", 10 * seconds, megabytes
        )
        print_measurement(
            "`detection`",
            *measure_workflow_run(configure_project(Project(root / "detection")), "detection"),
        )
        all_parts, command = (
            configure_project(Project(root / name)) for name in ("all", "command")
        )
        command.launcher = [Path(sys.executable).with_name("stereodev"), "run"]
        print_measurement("`all`", *measure_workflow_run(all_parts))
        print_measurement("`stereodev run`", *measure_workflow_run(command))
        for index, (name, (target, config)) in enumerate(CASES.items()):
            print_measurement(
                name,
                *measure_workflow_run(
                    configure_project(Project(root / str(index)), **config), target
                ),
            )
        scenes = [write_scene(root / "scenes", f"scene {index}", index) for index in range(30)]
        write_sheet(root / "scenes" / "scenes.tsv", scenes)
        many_scenes = configure_project(
            Project(root / "many"), scenes=str(root / "scenes" / "scenes.tsv")
        )
        print_measurement(
            "`learning`, 30 small scenes", *measure_workflow_run(many_scenes, "learning")
        )

        print_header("Nothing to do, median of 9", "Seconds", "Ratio")
        up_to_date = {
            "Snakemake on one rule": create_reference_project(root / "one", ONE_RULE),
            "`all`": all_parts,
        }
        repeats = [
            [measure_workflow_run(project)[0] for project in up_to_date.values()] for _ in range(9)
        ]
        medians = [median(times) for times in zip(*repeats, strict=True)]
        for name, seconds in zip(up_to_date, medians, strict=True):
            print_row(name, f"{seconds:.2f}", f"{seconds / medians[0]:.2f}")
