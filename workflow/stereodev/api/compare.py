"""Comparison of the settings, plug-ins, test errors and verdicts of two studies."""

import json
from collections.abc import Iterator

import pandas as pd

from stereodev.api.study import Study
from stereodev.config.subsets import diff_settings
from stereodev.plugins.fingerprints import list_differences, merge_section
from stereodev.plugins.references import list_plugins
from stereodev.report.tables import format_cell


def compare_studies(first: Study, second: Study) -> str:
    """Return the output of `stereodev compare`, which labels `first` as A and `second` as B."""
    sections = {"Settings": _compare_settings}
    if first.plugin_fingerprints or second.plugin_fingerprints:
        sections["Plug-ins"] = _compare_plugins
    sections |= {"Mean test RMSE in pixels": _compare_errors, "Verdicts": _compare_verdicts}
    return "\n\n".join(
        "\n  ".join([title, *(list(compare_section(first, second)) or ["No difference."])])
        for title, compare_section in sections.items()
    )


def _compare_settings(first: Study, second: Study) -> Iterator[str]:
    old_settings, new_settings = (study.config.model_dump(mode="json") for study in (first, second))
    changed = diff_settings(old_settings, new_settings)
    for name, values in changed.items():
        old, new = (json.dumps(value, ensure_ascii=False).replace('"', "") for value in values)
        yield f"{name}: {old} → {new}"


def _compare_plugins(first: Study, second: Study) -> Iterator[str]:
    for label, study in {"A": first, "B": second}.items():
        if list_plugins(study.config.model_dump()) and not study.plugin_fingerprints:
            yield f"{label} has no copy of its plug-ins, so they can't be compared."
            return
    for section in ("code", "data", "libraries"):
        old, new = (merge_section(study.plugin_fingerprints, section) for study in (first, second))
        for name in list_differences(old, new):
            if section == "libraries":
                yield f"{name}: {old.get(name, 'absent')} → {new.get(name, 'absent')}"
            elif name in old and name in new:
                yield f"{name} differs"
            else:
                yield f"{name} is only in {'A' if name in old else 'B'}"


def _compare_errors(first: Study, second: Study) -> Iterator[str]:
    means = {
        label: study.tests.groupby(["dataset", "model", "test"], sort=False)["rmse"].mean()
        for label, study in {"A": first, "B": second}.items()
        if "tests" in study.tables
    }
    if not means:
        yield "Neither study has networks."
        return
    table = pd.concat(means, axis=1).reindex(columns=["A", "B"])
    if not table["A"].equals(table["B"]):
        change = (table["B"] / table["A"] - 1).map("{:+.1%}".format, na_action="ignore")
        yield from (
            table.assign(change=change)
            .reset_index()
            .map(format_cell)
            .to_string(index=False)
            .splitlines()
        )


def _compare_verdicts(first: Study, second: Study) -> Iterator[str]:
    old, new = (
        dict(study.claims[["claim", "verdict"]].to_numpy()) if "claims" in study.tables else {}
        for study in (first, second)
    )
    changed_claims = [claim for claim in old | new if old.get(claim) != new.get(claim)]
    for claim in changed_claims:
        yield f"{claim}: {old.get(claim, 'absent')} → {new.get(claim, 'absent')}"
    if changed_claims:
        yield f"The other {len(old | new) - len(changed_claims)} are the same."
