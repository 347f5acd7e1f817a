# Rules of the sweep, which runs the developmental study at each parameter set and stores only the
# scores.

from stereodev.experiments.robustness.parameter_sets import (
    FIRST_CONFIRMATION_SEED,
    describe_sweep_size,
    list_band_order_configs,
)

SWEEP_SETTINGS = [
    *TRAINING_SETTINGS,
    "tests",
    "hypotheses",
    "statistics",
    "sweep.seeds",
    "sweep.datasets",
    "sweep.factors",
]
TRIAL_SETTINGS = [*TRAINING_SETTINGS, "tests"]

SWEEP_VARIANTS = FACTOR_VALUES = BAND_ORDER_VARIANTS = []
with defer_errors("robustness"):
    SWEEP_VARIANTS, FACTOR_VALUES = zip(*get_or_compute_values("sweep", register_sweep))
    BAND_ORDER_VARIANTS = [
        register_study("bands", study, TRIAL_SETTINGS) for study in list_band_order_configs(CONFIG)
    ]
SWEEP_BLOCKS = list_block_ranges(CONFIG.sweep.seeds, CONFIG.sweep.seeds_per_job)
# Confirmation uses `sweep.seeds` held-out seeds, split into about six or more jobs.
HELD_OUT_BLOCK_SIZE = min(CONFIG.sweep.seeds_per_job, -(-CONFIG.sweep.seeds // 6))
HELD_OUT_BLOCKS = list_block_ranges(
    CONFIG.sweep.seeds, HELD_OUT_BLOCK_SIZE, FIRST_CONFIRMATION_SEED
)
SWEEP_SCENES = [VARIANTS[variant].params["scenes"] for variant in SWEEP_VARIANTS]


rule trial:
    """Train and test every model at one parameter set."""
    input:
        scenes=get_scene_strip_files,
    output:
        "<cache>/trial/{key}/{setting}/scores-{seeds}.parquet",
    log:
        "<cache>/trial/{key}/{setting}/job-{seeds}.log",
    priority: LONG_JOB_PRIORITY
    resources:
        **ON_CLUSTER,
    run:
        run_step(input, output, wildcards, log)


rule sweep_summary:
    """Evaluate every claim at every parameter set, and select the sets to confirm."""
    input:
        scores=get_outputs(
            rules.trial, setting=list(dict.fromkeys(SWEEP_VARIANTS)), seeds=SWEEP_BLOCKS
        ),
    output:
        declare_tables(
            "<cache>/sweep_summary/{key}",
            "robustness",
            "robustness_stopped",
            "robustness_claims",
            "robustness_shares",
            "robustness_factors",
            "robustness_power",
        ),
        "<cache>/sweep_summary/{key}/favourable.json",
    log:
        "<cache>/sweep_summary/{key}/job.log",
    localrule: True
    params:
        settings=select_settings(*SWEEP_SETTINGS),
        variants=SWEEP_VARIANTS,
        factor_values=[list(values.values()) for values in FACTOR_VALUES],
    run:
        run_step(input, output, wildcards, log)


rule fresh_trial:
    """Train at the most favourable parameter sets on held-out seeds."""
    input:
        favourable=get_outputs(rules.sweep_summary, "favourable.json"),
        scenes=get_outputs(rules.scene, scene=sorted(set().union(*SWEEP_SCENES))),
    output:
        "<cache>/fresh_trial/{key}/fresh_scores-{seeds}.parquet",
    log:
        "<cache>/fresh_trial/{key}/job-{seeds}.log",
    resources:
        **ON_CLUSTER,
    params:
        settings=select_settings(*TRAINING_SETTINGS, "sweep.factors"),
        scenes_by_setting=SWEEP_SCENES,
    run:
        run_step(input, output, wildcards, log)


rule confirmation:
    """Test the claims at the most favourable parameter sets on the held-out seeds."""
    input:
        favourable=get_outputs(rules.sweep_summary, "favourable.json"),
        claims=get_outputs(rules.sweep_summary, "robustness_claims.parquet"),
        scores=get_outputs(rules.fresh_trial, seeds=HELD_OUT_BLOCKS),
    output:
        declare_tables("<cache>/confirmation/{key}", "confirmation"),
        "<cache>/confirmation/{key}/robustness.txt",
    log:
        "<cache>/confirmation/{key}/job.log",
    localrule: True
    params:
        settings=select_settings(*SWEEP_SETTINGS),
    run:
        run_step(input, output, wildcards, log)


rule band_order:
    """Compare the six band orders and the three single bands."""
    input:
        scores=get_outputs(rules.trial, setting=BAND_ORDER_VARIANTS, seeds=SWEEP_BLOCKS),
    output:
        declare_tables("<cache>/band_order/{key}", "band_order", "band_order_tests"),
    log:
        "<cache>/band_order/{key}/job.log",
    localrule: True
    params:
        settings=select_settings("statistics"),
    run:
        run_step(input, output, wildcards, log)


rule sweep_figures:
    """Plot the specification curves and the sweep's other figures."""
    input:
        claims=get_outputs(rules.sweep_summary, "robustness_claims.parquet"),
        shares=get_outputs(rules.sweep_summary, "robustness_shares.parquet"),
        factors=get_outputs(rules.sweep_summary, "robustness_factors.parquet"),
        band_order=get_outputs(rules.band_order, "band_order.parquet"),
    output:
        declare_figures(
            "<cache>/sweep_figures/{key}",
            "verdict_shares",
            "specification_own",
            "specification_beats_nd",
            "specification_random",
            "specification_beats_rd",
            "specification_order",
            "faster_or_better",
            "factors",
            "band_order",
            category="robustness",
        ),
    log:
        "<cache>/sweep_figures/{key}/job.log",
    localrule: True
    params:
        settings=select_settings("sweep.factors"),
    run:
        run_step(input, output, wildcards, log)


register_part(
    "robustness",
    rules.sweep_summary,
    rules.confirmation,
    rules.band_order,
    rules.sweep_figures,
    exclude=["favourable.json"],
)
PREFLIGHT_CHECKS["robustness"] = lambda: [describe_sweep_size(CONFIG)]
