# Rules that generate stimuli and train networks, with one job per seed block.


from stereodev.models.registry import get_model_kind
from stereodev.transforms.schedules import list_model_names, select_model

LONG_JOB_PRIORITY = 10  # long jobs start first, so that a run does not end on a single core
STIMULUS_SETTINGS = ["datasets", "generators", "stimuli", "natural"]
TRAINING_SETTINGS = [*STIMULUS_SETTINGS, "filters", "models", "schedules", "network", "training"]
DATASET_SETTINGS = ["datasets", "generators", "natural"]
MODEL_SETTINGS = ["models", "schedules", "training"]
# If the trainer samples new batches, the rule `train` needs the scenes and their checks.
SAMPLES_BATCHES = get_model_kind(CONFIG.network).samples_batches

SCENES = DATASETS = []
with defer_errors("learning"):
    SCENES = register_scenes(CONFIG)
    DATASETS = [
        register_study(name, CONFIG.select_dataset(name), DATASET_SETTINGS)
        for name in CONFIG.datasets
    ]
MODELS = [
    register_variant(
        name,
        dump_subset(select_model(CONFIG.select_dataset(CONFIG.datasets[0]), name), MODEL_SETTINGS),
    )
    for name in list_model_names(CONFIG)
]
BLOCKS = list_block_ranges(CONFIG.seeds, CONFIG.seeds_per_job)


rule scene:
    """Decode and validate one scene's stereo pair, and extract its usable image strips."""
    output:
        "<cache>/scene/{key}/{scene}/strips.parquet",
    log:
        "<cache>/scene/{key}/{scene}/job.log",
    priority: 50
    resources:
        **ON_CLUSTER,
    run:
        run_step(input, output, wildcards, log)


SCENE_STRIPS = get_outputs(rules.scene, scene=SCENES)


rule check_inputs:
    """Report all invalid scenes, stimulus functions and modules before any expensive job."""
    input:
        scenes=SCENE_STRIPS,
    output:
        "<cache>/check_inputs/{key}/checked.txt",
    log:
        "<cache>/check_inputs/{key}/job.log",
    priority: 50
    localrule: True
    params:
        settings=select_settings(*STIMULUS_SETTINGS, "network.kind"),
    run:
        run_step(input, output, wildcards, log)


INPUT_CHECKS = [
    path for path in get_outputs(rules.check_inputs, "checked.txt") if SCENES or PLUGINS
]


rule inputs_checked:
    """Write a marker file that makes new jobs wait for the input checks.

    The marker's path has no cache key, because a changed path would rerun completed jobs.
    """
    input:
        INPUT_CHECKS,
    output:
        update(touch("<cache>/check_inputs/passed")),
    log:
        "<cache>/check_inputs/passed.log",
    priority: 50
    localrule: True


rule stimuli:
    """Generate the training, validation and test items."""
    input:
        scenes=get_scene_strip_files,
        after=ancient(rules.inputs_checked.output),
    output:
        "<cache>/stimuli/{key}/{dataset}/stimuli-{seeds}.parquet",
    log:
        "<cache>/stimuli/{key}/{dataset}/job-{seeds}.log",
    resources:
        **ON_CLUSTER,
    params:
        settings=select_settings("stimuli"),
    run:
        run_step(input, output, wildcards, log)


rule features:
    """Compute the responses of the binocular energy filters to the items."""
    input:
        stimuli=get_outputs(rules.stimuli),
    output:
        "<cache>/features/{key}/{dataset}/features-{seeds}.parquet",
    log:
        "<cache>/features/{key}/{dataset}/job-{seeds}.log",
    resources:
        **ON_CLUSTER,
    params:
        settings=select_settings("stimuli", "filters"),
    run:
        run_step(input, output, wildcards, log)


rule train:
    """Train one model on one data set."""
    input:
        stimuli=get_outputs(rules.stimuli),
        features=get_outputs(rules.features),
        scenes=get_scene_strip_files if SAMPLES_BATCHES else [],
        after=ancient(rules.inputs_checked.output) if SAMPLES_BATCHES else [],
    output:
        "<cache>/train/{key}/{dataset}/{model}/runs-{seeds}.parquet",
    log:
        "<cache>/train/{key}/{dataset}/{model}/job-{seeds}.log",
    resources:
        **ON_CLUSTER,
    params:
        settings=select_settings("stimuli", "filters", "network"),
    run:
        run_step(input, output, wildcards, log)


rule probe:
    """Test the trained networks on other data sets, with bands removed, and on random dots."""
    input:
        networks=get_outputs(rules.train, dataset=DATASETS, model=MODELS),
        stimuli=get_outputs(rules.stimuli, dataset=DATASETS),
    output:
        "<cache>/probe/{key}/probes-{seeds}.parquet",
    log:
        "<cache>/probe/{key}/job-{seeds}.log",
    resources:
        **ON_CLUSTER,
    params:
        settings=select_settings(*TRAINING_SETTINGS),
    run:
        run_step(input, output, wildcards, log)


rule fit_baselines:
    """Fit and score the baselines: the mean predictor, ridge regression and cross-correlation."""
    input:
        stimuli=get_outputs(rules.stimuli),
        features=get_outputs(rules.features),
    output:
        "<cache>/fit_baselines/{key}/{dataset}/baselines-{seeds}.parquet",
    log:
        "<cache>/fit_baselines/{key}/{dataset}/job-{seeds}.log",
    resources:
        **ON_CLUSTER,
    params:
        settings=select_settings("stimuli", "filters"),
    run:
        run_step(input, output, wildcards, log)
