"""Write the `confirmation` table, and a plain-text summary of the sweep's findings."""

import json
from textwrap import fill

from stereodev.experiments.robustness.confirmation import confirm_selections
from stereodev.experiments.robustness.parameter_sets import list_sweep_claims
from stereodev.pipeline.job import Job
from stereodev.report.findings import describe_robustness
from stereodev.stats.claim_definitions import set_shared_items


def execute_job(job: Job) -> None:
    selection = json.loads(job.inputs["favourable"][0].read_bytes())["chosen"]
    verdicts = job.read_table("claims")
    scores = dict(list(job.read_table("scores").groupby("setting")))
    claims = set_shared_items(list_sweep_claims(job.config), bool(verdicts["shared_items"].all()))
    table = confirm_selections(selection, scores, job.config.statistics, claims)
    settings = verdicts[[*job.config.sweep.factors, "setting"]].drop_duplicates("setting")
    job.write_table("confirmation", table.astype({"setting": int}).merge(settings, on="setting"))
    findings = describe_robustness(verdicts, table)
    paragraphs = [fill(finding, 100, subsequent_indent="  ") + "\n" for finding in findings]
    job.write_text("robustness.txt", "".join(paragraphs))
