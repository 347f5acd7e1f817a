"""Confirmation on held-out seeds, which avoids the bias of selecting the best parameter set."""

from collections.abc import Mapping, Sequence

import pandas as pd

from stereodev.config.statistics import StatisticsSettings
from stereodev.experiments.learning.claims import select_claim_tests, tabulate_claims
from stereodev.stats.claim_definitions import PAPER_CLAIMS, Claim
from stereodev.stats.comparisons import compute_comparisons
from stereodev.stats.decision import correct_all_p_values, decide_verdicts, skip_correction
from stereodev.stats.verdicts import SUPPORTED


def evaluate_claims_as_family(
    studies: Sequence[tuple[pd.DataFrame, Sequence[Claim]]], statistics: StatisticsSettings
) -> list[pd.DataFrame]:
    """Return a claims table for each (scores, claims) pair in `studies`.

    The tests of all studies form one Holm family. Unlike `evaluate_claims`, this function also
    corrects the p-values of equivalence claims.
    """
    if not studies:
        return []
    tests = pd.concat(
        select_claim_tests(
            compute_comparisons(scores, [claim.comparison for claim in claims], statistics), claims
        ).assign(study=index)
        for index, (scores, claims) in enumerate(studies)
    ).reset_index(drop=True)
    decided_tests = tests.join(decide_verdicts(tests, statistics, correct_all_p_values))
    decided_tests["p_holm"] = decided_tests["corrected_p"]
    table = tabulate_claims(
        decided_tests, statistics, [claim for _, claims in studies for claim in claims]
    )
    uncorrected = decide_verdicts(tests, statistics, skip_correction)["verdict"]
    is_changed_by_correction = (table["verdict"] != uncorrected) & (table["reason"] == "")
    table.loc[is_changed_by_correction, "evidence"] += (
        " Without Holm's correction it would be " + uncorrected + "."
    )
    by_study = table.drop(columns="paper").groupby(tests["study"])
    return [rows.reset_index(drop=True) for _, rows in by_study]


def confirm_selections(
    selections: Sequence[tuple[str, int, Sequence[str]]],
    scores: Mapping[int, pd.DataFrame],
    statistics: StatisticsSettings,
    claims: Sequence[Claim] = PAPER_CLAIMS,
) -> pd.DataFrame:
    """Evaluate each of `selections` on the held-out `scores` of its parameter set.

    A selection is a tuple of a hypothesis id or claim id, the index of the selected parameter set,
    and the ids of the claims to evaluate.
    """
    if not selections:
        columns = ["chosen_for", "setting", "confirmed", "claim", "verdict", "chosen_id"]
        return pd.DataFrame(columns=columns)
    claims_by_id = {claim.id: claim for claim in claims}
    requested_claims: dict[int, dict[str, Claim]] = {}
    for _, parameter_index, claim_ids in selections:
        requested_claims.setdefault(parameter_index, {}).update(
            {claim_id: claims_by_id[claim_id] for claim_id in claim_ids}
        )
    studies = [
        (scores[parameter_index], list(group.values()))
        for parameter_index, group in requested_claims.items()
    ]
    claim_tables = dict(
        zip(requested_claims, evaluate_claims_as_family(studies, statistics), strict=True)
    )

    tables = []
    for selection_id, parameter_index, claim_ids in selections:
        table = claim_tables[parameter_index]
        table = table[table["claim_id"].isin(claim_ids)]
        # A hypothesis is confirmed only if all of its claims are tested and supported.
        required_claims = [
            claim for claim in claims if selection_id in (claim.hypothesis, claim.id)
        ]
        claim = required_claims[0]
        labels = {
            "chosen_for": claim.text if selection_id in claims_by_id else claim.hypothesis_text,
            "setting": parameter_index,
            "confirmed": (table["verdict"] == SUPPORTED).sum() == len(required_claims),
        }
        tables.append(pd.DataFrame(labels, table.index).join(table).assign(chosen_id=selection_id))
    return pd.concat(tables, ignore_index=True)
