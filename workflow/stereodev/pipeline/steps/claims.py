"""Write the `claims` table, and a plain-text summary of the verdicts."""

import pandas as pd

from stereodev.pipeline.job import Job
from stereodev.stats.summary import format_verdict_summary
from stereodev.stats.verdicts import CLAIM_COLUMNS


def execute_job(job: Job) -> None:
    claims = (
        job.read_table("claims") if job.inputs["claims"] else pd.DataFrame(columns=CLAIM_COLUMNS)
    )
    warnings = [
        line for path in job.inputs["notes"] for line in path.read_text("utf-8").splitlines()
    ]
    job.write_table("claims", claims)
    # The workflow prints only the text before the heading "Each claim".
    details = format_verdict_summary(claims, per_claim=True)
    job.write_text(
        "verdicts.txt", f"{format_verdict_summary(claims, warnings)}\nEach claim\n{details}"
    )
