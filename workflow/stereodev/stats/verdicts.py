"""Verdict values, evidence text and the leading columns of the `claims` table."""

SUPPORTED = "supported"
CONTRADICTED = "contradicted"
INCONCLUSIVE = "inconclusive"
NOT_TESTED = "not tested"
VERDICTS = (SUPPORTED, CONTRADICTED, INCONCLUSIVE, NOT_TESTED)

# The values of the `reason` column: why a claim is inconclusive regardless of its p-value.
AT_CHANCE = "networks at chance"
DIVERGED_RUNS = "sensitive to diverged runs"

SHARED_ITEMS_EVIDENCE = (
    " All seeds share one item set, so this evidence is about that set only. Another item set may "
    "give another verdict."
)

DOMINGUEZ_JACOBS = "Dominguez and Jacobs (2002)"
GROSS = "Gross (2015)"
BEYOND_GROSS = "Beyond Gross (2015)"

PAPER_P_THRESHOLD = 0.002  # Dominguez and Jacobs report p below this for C2M and F2M against ND.

CLAIM_COLUMNS = ["claim", "paper", "verdict", "evidence"]
