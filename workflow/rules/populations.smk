# Rules that create the tables and figures for heterogeneous, spiking and correlated neurons.

NEURON_SENSOR_SETTINGS = ["means", "sigma", "flip", "prior1"]
TUNING_SETTINGS = ["step", "width", "span", "peak", "baseline", "correlation", "jitter"]
ENERGY_CELL_SETTINGS = ["cell_counts", "disparities", "pixel_noise", "spikes", "trials", "seed"]
CELL_FILTER_SETTINGS = [
    *("frequencies", "sigmas", "locations", "position_shifts", "exponent", "mean_luminance"),
    *("phase_offsets", "phase_span", "phase_sign"),
]


rule population_growth:
    """Compute the error as a function of the neuron count, for each noise model."""
    output:
        declare_tables(
            "<cache>/population_growth/{key}",
            "populations",
            "neurons_needed",
            "population_saturation",
        ),
    log:
        "<cache>/population_growth/{key}/job.log",
    resources:
        **ON_CLUSTER,
    params:
        settings=select_settings(
            *qualify_keys(
                "populations", *TUNING_SETTINGS, "neuron_counts", "target_errors", "seed"
            ),
            *qualify_keys("detector", *NEURON_SENSOR_SETTINGS, "thresholds"),
        ),
    run:
        run_step(input, output, wildcards, log)


rule fitted_thresholds:
    """Optimise the quantiser thresholds for each sensor count."""
    output:
        declare_tables("<cache>/fitted_thresholds/{key}", "fitted_thresholds"),
    log:
        "<cache>/fitted_thresholds/{key}/job.log",
    resources:
        **ON_CLUSTER,
    params:
        settings=select_settings(
            *qualify_keys("populations", "threshold_bits", "threshold_counts"),
            *qualify_keys("detector", *NEURON_SENSOR_SETTINGS),
        ),
    run:
        run_step(input, output, wildcards, log)


rule energy_cells:
    """Decode disparity from spiking energy cells, and predict the decoder's error."""
    output:
        declare_tables("<cache>/energy_cells/{key}", "energy_cells"),
    log:
        "<cache>/energy_cells/{key}/job.log",
    priority: LONG_JOB_PRIORITY
    resources:
        **ON_CLUSTER,
    params:
        settings=select_settings(
            *qualify_keys("populations", *ENERGY_CELL_SETTINGS),
            *qualify_keys("filters", *CELL_FILTER_SETTINGS),
            "stimuli.retina",
        ),
    run:
        run_step(input, output, wildcards, log)


rule populations_summary:
    """Estimate the stereo thresholds, evaluate the claims and plot the figures."""
    input:
        growth=get_outputs(rules.population_growth, "populations.parquet"),
        needed=get_outputs(rules.population_growth, "neurons_needed.parquet"),
        saturation=get_outputs(rules.population_growth, "population_saturation.parquet"),
        fitted=get_outputs(rules.fitted_thresholds),
        cells=get_outputs(rules.energy_cells),
    output:
        declare_tables("<cache>/populations_summary/{key}", "stereo_thresholds"),
        declare_figures(
            "<cache>/populations_summary/{key}",
            "populations",
            "stereo_thresholds",
            "fitted_thresholds",
            category="populations",
        ),
        "<cache>/populations_summary/{key}/populations_claims.parquet",
    log:
        "<cache>/populations_summary/{key}/job.log",
    localrule: True
    params:
        settings=select_settings("populations.criterion", "detector.prior1"),
    run:
        run_step(input, output, wildcards, log)


register_part(
    "populations",
    rules.population_growth,
    rules.fitted_thresholds,
    rules.energy_cells,
    rules.populations_summary,
    exclude=["populations_claims.parquet"],
)
