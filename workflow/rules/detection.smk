# Rules that create the tables and figures of the two-arm detector.

SENSOR_SETTINGS = ["means", "sigma", "flip", "bits", "thresholds"]
ARM_SETTINGS = [*SENSOR_SETTINGS, "prior1"]
IMAX_SETTINGS = ["seed", "imax_seeds", "imax_train_spots", "imax_test_spots"]
STEREOGRAM_SETTINGS = ["seed", "stereograms", "stereogram_size", "stereogram_max_shift"]
MONTE_CARLO_SETTINGS = [
    "seed",
    "sensor_counts",
    "monte_carlo_counts",
    "monte_carlo_trials",
    "confidence",
]


rule sensors:
    """Compute each quantiser's thresholds and the output distributions of its channel."""
    output:
        declare_tables("<cache>/sensors/{key}", "sensors"),
    log:
        "<cache>/sensors/{key}/job.log",
    localrule: True
    params:
        settings=select_settings(*qualify_keys("detector", *SENSOR_SETTINGS)),
    run:
        run_step(input, output, wildcards, log)


rule theory:
    """Compute the error probability and the mutual information for each sensor count."""
    input:
        sensors=get_outputs(rules.sensors),
    output:
        declare_tables("<cache>/theory/{key}", "detection"),
    log:
        "<cache>/theory/{key}/job.log",
    resources:
        **ON_CLUSTER,
    params:
        settings=select_settings(*qualify_keys("detector", *ARM_SETTINGS, "sensor_counts")),
    run:
        run_step(input, output, wildcards, log)


rule saturation:
    """Compute the decay rates at the large sensor counts where the paper's claims apply."""
    input:
        sensors=get_outputs(rules.sensors),
    output:
        declare_tables("<cache>/saturation/{key}", "saturation", "saturation_fits"),
    log:
        "<cache>/saturation/{key}/job.log",
    resources:
        **ON_CLUSTER,
    params:
        settings=select_settings(*qualify_keys("detector", *ARM_SETTINGS)),
    run:
        run_step(input, output, wildcards, log)


rule sensors_needed:
    """Find the minimum sensor count that reaches each target error."""
    input:
        sensors=get_outputs(rules.sensors),
    output:
        declare_tables("<cache>/sensors_needed/{key}", "sensors_needed"),
    log:
        "<cache>/sensors_needed/{key}/job.log",
    resources:
        **ON_CLUSTER,
    params:
        settings=select_settings(*qualify_keys("detector", *ARM_SETTINGS, "target_errors")),
    run:
        run_step(input, output, wildcards, log)


rule monte_carlo:
    """Estimate the error probability by plain Monte Carlo and by importance sampling."""
    input:
        sensors=get_outputs(rules.sensors),
    output:
        declare_tables("<cache>/monte_carlo/{key}", "monte_carlo"),
    log:
        "<cache>/monte_carlo/{key}/job.log",
    resources:
        **ON_CLUSTER,
    params:
        settings=select_settings(*qualify_keys("detector", *ARM_SETTINGS, *MONTE_CARLO_SETTINGS)),
    run:
        run_step(input, output, wildcards, log)


rule train_imax:
    """Train the two arms with the unsupervised Imax objective, for one sensor count."""
    input:
        sensors=get_outputs(rules.sensors),
    output:
        "<cache>/train_imax/{key}/{sensor_count}/imax_runs.parquet",
    log:
        "<cache>/train_imax/{key}/{sensor_count}/job.log",
    resources:
        **ON_CLUSTER,
    params:
        settings=select_settings(*qualify_keys("detector", *ARM_SETTINGS, *IMAX_SETTINGS)),
    run:
        run_step(input, output, wildcards, log)


rule imax:
    """Concatenate the Imax runs."""
    input:
        runs=get_outputs(rules.train_imax, sensor_count=CONFIG.detector.imax_counts),
    output:
        declare_tables("<cache>/imax/{key}", "imax"),
    log:
        "<cache>/imax/{key}/job.log",
    localrule: True
    params:
        settings=select_settings(
            *qualify_keys("detector", *ARM_SETTINGS, *IMAX_SETTINGS, "imax_counts"),
        ),
    run:
        run_step(input, output, wildcards, log)


rule depth:
    """Estimate depth maps from random-dot stereograms with the two-arm detector."""
    input:
        sensors=get_outputs(rules.sensors),
    output:
        declare_tables("<cache>/depth/{key}", "depth"),
        "<cache>/depth/{key}/depth_maps.parquet",
    log:
        "<cache>/depth/{key}/job.log",
    resources:
        **ON_CLUSTER,
    params:
        settings=select_settings(
            *qualify_keys(
                "detector", *ARM_SETTINGS, *STEREOGRAM_SETTINGS, "depth_window", "depth_counts"
            )
        ),
    run:
        run_step(input, output, wildcards, log)


rule dot_tuning:
    """Measure how cross-correlation and cross-matching are tuned to disparity."""
    output:
        declare_tables("<cache>/dot_tuning/{key}", "dot_tuning"),
    log:
        "<cache>/dot_tuning/{key}/job.log",
    localrule: True
    params:
        settings=select_settings(*qualify_keys("detector", *STEREOGRAM_SETTINGS, "dot_density")),
    run:
        run_step(input, output, wildcards, log)


rule theory_figures:
    """Plot the quantisers, the error probability, the information and the required sensors."""
    input:
        sensors=get_outputs(rules.sensors),
        detection=get_outputs(rules.theory),
        saturation_fits=get_outputs(rules.saturation, "saturation_fits.parquet"),
        sensors_needed=get_outputs(rules.sensors_needed),
    output:
        declare_figures(
            "<cache>/theory_figures/{key}",
            "sensors",
            "error_probability",
            "information",
            "saturation",
            "sensors_needed",
            category="detection",
        ),
    log:
        "<cache>/theory_figures/{key}/job.log",
    localrule: True
    params:
        settings=select_settings(*qualify_keys("detector", "prior1")),
    run:
        run_step(input, output, wildcards, log)


rule simulation_figures:
    """Plot the Monte Carlo and Imax results against their theoretical values."""
    input:
        monte_carlo=get_outputs(rules.monte_carlo),
        imax=get_outputs(rules.imax),
    output:
        declare_figures(
            "<cache>/simulation_figures/{key}", "monte_carlo", "imax", category="detection"
        ),
    log:
        "<cache>/simulation_figures/{key}/job.log",
    localrule: True
    run:
        run_step(input, output, wildcards, log)


rule stereogram_figures:
    """Plot the depth maps, their accuracy and the tuning curves."""
    input:
        depth=get_outputs(rules.depth, "depth.parquet"),
        depth_maps=get_outputs(rules.depth, "depth_maps.parquet"),
        dot_tuning=get_outputs(rules.dot_tuning),
    output:
        declare_figures(
            "<cache>/stereogram_figures/{key}",
            "depth_maps",
            "depth_accuracy",
            "dot_tuning",
            category="detection",
        ),
    log:
        "<cache>/stereogram_figures/{key}/job.log",
    localrule: True
    run:
        run_step(input, output, wildcards, log)


rule detection_claims:
    """Evaluate the claims of Gross's paper on the two-arm detector."""
    input:
        saturation_fits=get_outputs(rules.saturation, "saturation_fits.parquet"),
        imax=get_outputs(rules.imax),
    output:
        "<cache>/detection_claims/{key}/detection_claims.parquet",
    log:
        "<cache>/detection_claims/{key}/job.log",
    localrule: True
    params:
        settings=select_settings(*qualify_keys("detector", "imax_tolerance")),
    run:
        run_step(input, output, wildcards, log)


register_part(
    "detection",
    rules.sensors,
    rules.theory,
    rules.saturation,
    rules.sensors_needed,
    rules.monte_carlo,
    rules.imax,
    rules.depth,
    rules.dot_tuning,
    rules.theory_figures,
    rules.simulation_figures,
    rules.stereogram_figures,
    exclude=["depth_maps.parquet"],
)
