"""Aggregation and text summaries of verdicts."""

from collections import Counter
from collections.abc import Iterable

import pandas as pd

from stereodev.config.hypotheses import USER_DEFINED
from stereodev.stats.verdicts import CONTRADICTED, INCONCLUSIVE, NOT_TESTED, SUPPORTED, VERDICTS


def combine_verdicts(verdicts: Iterable[str]) -> str:
    """Combine the `verdicts` on several claims into the verdict on whether all of them are true."""
    distinct = set(verdicts)
    if CONTRADICTED in distinct:
        return CONTRADICTED
    return distinct.pop() if distinct in ({SUPPORTED}, {NOT_TESTED}) else INCONCLUSIVE


def format_verdict_counts(verdicts: Iterable[str]) -> str:
    """Format the count of each value in `verdicts`, as in "2 supported, 1 inconclusive"."""
    counts = Counter(verdicts)
    return ", ".join(f"{counts[verdict]} {verdict}" for verdict in VERDICTS if counts[verdict])


def format_reasons(claims: pd.DataFrame) -> str:
    """Format the number of rows of `claims` that have each value of the `reason` column.

    The column is optional, because detector tables and tables from earlier releases lack it.
    """
    counts = Counter(reason for reason in claims.get("reason", ()) if pd.notna(reason) and reason)
    return "; ".join(
        reason if len(claims) == 1 else f"{reason} in {count}" for reason, count in counts.items()
    )


def format_verdict_summary(
    claims: pd.DataFrame, footer_lines: Iterable[str] = (), per_claim: bool = False
) -> str:
    """Return a text summary of the verdicts in `claims`, followed by `footer_lines`.

    The summary has one line per claim if `per_claim` is true, and otherwise one line per
    hypothesis.
    """
    lines = []
    for paper, rows in claims.groupby("paper", sort=False):
        heading = "Your hypotheses" if paper == USER_DEFINED else paper
        lines.append(f"{heading}: {format_verdict_counts(rows['verdict'])}")
        names = rows["claim"] if per_claim else rows.get("hypothesis", rows["claim"])
        for name, group in rows.groupby(names.fillna(rows["claim"]), sort=False):
            verdict = combine_verdicts(group["verdict"])
            if len(group) > 1:
                label, detail = name, format_verdict_counts(group["verdict"])
            else:
                (row,) = group.itertuples()
                label, detail = row.claim, row.evidence if verdict == NOT_TESTED else ""
            detail = "; ".join(filter(None, [detail, format_reasons(group)]))
            lines.append(f"  {verdict:<13} {label}" + (f" ({detail})" if detail else ""))
    return "".join(f"{line}\n" for line in [*lines, *footer_lines])
