# Rules that reproduce the paper's main result at the parameter set REPRODUCTION_CHANGES, which a
# search found. The rule `trial` in sweep.smk trains the networks.

from stereodev.experiments.reproduction.setting import REPRODUCTION_CHANGES, require_reproduction
from stereodev.experiments.validation.validator import override_config

REPRODUCTION_VARIANT = []
with defer_errors("reproduction"):
    require_reproduction(CONFIG)
    REPRODUCTION_VARIANT = register_study(
        "reproduction", override_config(Config(), REPRODUCTION_CHANGES), TRIAL_SETTINGS
    )
# These seeds were held out from the search that found REPRODUCTION_CHANGES.
REPRODUCTION_BLOCKS = list_block_ranges(
    REPRODUCTION_CHANGES["seeds"], REPRODUCTION_CHANGES["seeds_per_job"], FIRST_CONFIRMATION_SEED
)


rule reproduction_summary:
    """Evaluate the paper's claims at REPRODUCTION_CHANGES, and plot its Figures 4 and 5."""
    input:
        scores=get_outputs(rules.trial, setting=REPRODUCTION_VARIANT, seeds=REPRODUCTION_BLOCKS),
    output:
        declare_tables(
            "<cache>/reproduction_summary/{key}",
            "reproduction",
            "reproduction_runs",
            "reproduction_comparisons",
            "reproduction_anatomy",
        ),
        declare_figures(
            "<cache>/reproduction_summary/{key}",
            "reproduction_rmse",
            "reproduction_order",
            "reproduction_anatomy",
            category="reproduction",
        ),
        "<cache>/reproduction_summary/{key}/reproduction.txt",
        "<cache>/reproduction_summary/{key}/reproduction.yaml",
    log:
        "<cache>/reproduction_summary/{key}/job.log",
    priority: LONG_JOB_PRIORITY
    localrule: True
    params:
        settings=select_settings("statistics"),
    run:
        run_step(input, output, wildcards, log)


register_part("reproduction", rules.reproduction_summary)
