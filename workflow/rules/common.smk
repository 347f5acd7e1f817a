# Helpers for writing rules. A rule's outputs are <cache>/STEP/{key}/..., and its cache key is a
# hash of the code of steps/STEP.py and of the rule's params, inputs and outputs. Input paths
# contain their own keys, so a change propagates downstream.

from fnmatch import fnmatchcase
from functools import cache, partial

from stereodev.config.subsets import dump_subset, qualify_keys
from stereodev.io import checksums, manifest
from stereodev.pipeline import resources
from stereodev.pipeline.code_hash import hash_module, save_parse_cache
from stereodev.pipeline.spec import JobSpec
from stereodev.pipeline.workers import run_function_in_worker

RESOURCE_REQUESTS = {}  # maps (*wildcard values, attempt) to the requested resources
# Maps each cache key to the seeds that other rules read. `stereodev clean` keeps their files.
REQUIRED_SEEDS = {}


pathvars:
    cache="<results>/cache",


@report_errors()
def select_settings(*names):
    """Return the config sections or dotted keys in `names` as a dict for a rule's `params`."""
    return dump_subset(CONFIG, names)


def register_variant(name, settings={}, params={}, unhashed_params={}, step=""):
    """Register `settings` and `params` in VARIANTS, and return their wildcard value NAME-HASH.

    A job receives `settings` and `params` if its output path contains the returned value.
    """
    modules = [f"pipeline/steps/{step}", *(f"config/{section}" for section in settings)]
    code = {module: hash_module(module) for module in modules}
    plugins = {reference: PLUGINS[reference] for reference in list_plugins(settings)}
    spec = JobSpec(name, code, settings, params, plugins)
    value = f"{paths.make_slug(name)}-{paths.hash_json(spec)}"
    VARIANTS[value] = spec._replace(params=params | unhashed_params)
    return value


def get_outputs(producer, name="*.parquet", **wildcards):
    """Return the paths of the output `name` of the rule `producer`.

    The paths are expanded with the rule's cache key and with the values in `wildcards`.
    """
    key = compute_key(producer)
    patterns = [path for path in producer.output if fnmatchcase(os.path.basename(path), name)]
    if len(patterns) != 1:
        exit_with_error(f"rule {VARIANTS[key].name} has {len(patterns)} outputs {name}, expected 1")
    for block in wildcards.get("seeds", ()):
        REQUIRED_SEEDS.setdefault(key, set()).update(paths.parse_range(block))
    return expand(patterns, key=key, allow_missing=True, **wildcards)


@cache
def compute_key(producer):
    """Return the cache key of the rule `producer`, and register the rule's spec in VARIANTS."""
    outputs, params = normalize_paths(producer.output), dict(producer.params.items())
    step = outputs[0].partition("/")[0]
    validate_rule(producer, step, outputs)
    # The input `after` only orders jobs. `run_step` validates the results of input functions.
    inputs = {
        name: normalize_paths(files)
        for name, files in producer.input.items()
        if name != "after" and not callable(files)
    }
    params["paths"] = [outputs, inputs]
    variant = register_variant(step, params.pop("settings", {}), params, step=step)
    key = variant.rpartition("-")[2]
    VARIANTS[key] = VARIANTS.pop(variant)
    return key


def validate_rule(producer, step, outputs):
    """Exit with an error if the rule `producer` is invalid.

    The paths in `outputs` must follow the cache layout, the module of `step` must exist, and no
    value in the rule's `params` may be a function.
    """
    file_name = r"[^/{]+-\{seeds\}\.\w+" if "{seeds}" in str(outputs) else r"[^/{]+"
    pattern = rf"(?=\w+/\{{key\}}/){re.escape(os.path.dirname(outputs[0]))}/{file_name}"
    if not all(re.fullmatch(pattern, path) for path in outputs):
        layout = "<cache>/RULE/{key}/[{WILDCARD}/]NAME[-{seeds}].SUFFIX"
        exit_with_error(f"{outputs} must be {layout}, in one directory")
    if not (paths.PACKAGE_DIRECTORY / f"pipeline/steps/{step}.py").exists():
        exit_with_error(f"rule {step} needs steps/{step}.py")
    if any(map(callable, producer.params)):
        exit_with_error(f"rule {step} has a function in `params`, which must be JSON values")


def normalize_paths(files):
    """Return the paths in `files` in the normalised form that a cache key hashes.

    The cache directory prefix and the seed ranges are removed, because neither affects a result. If
    the paths contain seed ranges, the minimum and maximum seed are appended to the list.
    """
    names, block_pattern = list_relative_paths(files), paths.SEED_BLOCK_PATTERN
    seeds = [int(seed) for name in names for block in block_pattern.findall(name) for seed in block]
    patterns = list(dict.fromkeys(block_pattern.sub("-{seeds}", name) for name in names))
    return [*patterns, min(seeds), max(seeds)] if seeds else patterns


def list_relative_paths(files):
    """Convert `files` (a path or a list of paths) to a list of paths relative to CACHE."""
    files = [files] if isinstance(files, str) else files
    return [path.removeprefix(f"{CACHE}/") for path in files]


def create_spec(wildcards):
    """Create a job's spec by merging the specs of the cache key and the variants in `wildcards`.

    The job receives only the settings of these specs.
    """
    values = [value for value in wildcards if paths.HASHED_VALUE_PATTERN.fullmatch(value)]
    if not all(value in VARIANTS for value in values):
        raise WorkflowError(f"the wildcards {values} do not match the current config and code")
    step = VARIANTS[wildcards.key].name
    spec = JobSpec(step, {}, {}, {}, {}, dict(wildcards.items()), run_id=RUN_ID)
    for variant in map(VARIANTS.get, values):
        spec.code.update(variant.code)
        spec.settings.update(variant.settings)
        spec.params.update(variant.params)
        spec.plugins.update(variant.plugins)
    return spec


def run_step(input, output, wildcards, log):
    """Run the rule's step module in a persistent worker process."""
    inputs = {name: list_relative_paths(files) for name, files in input.items() if name != "after"}
    input_names = [name for names in inputs.values() for name in names]
    variants = [value for name in input_names for value in name.split("/") if value in VARIANTS]
    spec = create_spec(wildcards)._replace(
        inputs=inputs,
        outputs=list_relative_paths(output),
        variant_names={variant: VARIANTS[variant].name for variant in variants},
    )
    validate_inputs(spec, input_names)
    if not (IS_JOB_PROCESS or HAS_PUBLISHED.is_set()):  # --until skips the rule publish_cached
        publish_results()
    cancel_timers(keep_count=1)
    with report_errors(WorkflowError):
        run_function_in_worker(
            "pipeline.runner:run_job", spec, CACHE, log[0], gpu=resources.uses_gpu(spec)
        )


def validate_inputs(spec, input_names):
    """Raise WorkflowError unless the cache key of `spec` depends on each input's cache key."""
    # A cache key depends on other cache keys only through `params`. Scene files are accepted too,
    # because a variant's hash includes the keys of its scenes.
    hashed_keys = f"{spec.wildcards['key']} {spec.params} {compute_key(rules.scene)}"
    for name in input_names:
        match = re.match(r"\w+/([0-9a-f]{12})/", name)
        if not match or match[1] not in hashed_keys:
            raise WorkflowError(f"rule {spec.name} must give the input {name} by get_outputs")


def estimate_resource(name, wildcards, attempt):
    """Return the amount of the resource `name` to request for the job identified by `wildcards`.

    `attempt` is Snakemake's attempt number, which starts at 1.
    """
    if (job := (*wildcards, attempt)) not in RESOURCE_REQUESTS:
        spec = create_spec(wildcards)
        trial = get_costliest_trial_config() if spec.name in resources.SEARCH_STEPS else None
        RESOURCE_REQUESTS[job] = resources.request_resources(spec, attempt, trial)
    return RESOURCE_REQUESTS[job][name]


ON_CLUSTER = {name: partial(estimate_resource, name) for name in ("mem_mb", "runtime", "gpu")}


def declare_tables(directory, *names):
    """Return a Parquet and a CSV path in `directory` for each of `names`."""
    return [path for name in names for path in multiext(f"{directory}/{name}", ".parquet", ".csv")]


def declare_figures(directory, *names, category):
    """Return a PDF and a PNG path in `directory` for each figure in `names`.

    The PNG paths are marked for inclusion in `snakemake --report`, under `category`.
    """
    files = [f"{directory}/{name}.pdf" for name in names]
    for name in names:
        caption = paths.CAPTION_DIRECTORY / f"{name}.rst"
        if not caption.exists():
            exit_with_error(f"the figure `{name}` needs a caption in {caption}")
        labels = partial(get_figure_labels, name)
        files.append(report(f"{directory}/{name}.png", str(caption), category, labels=labels))
    return files


def get_figure_labels(name, wildcards, output):
    """Return the report labels of the figure `name`, after verifying the checksums of `output`."""
    with report_errors():  # --report calls this function before it embeds the file
        checksums.verify_files(CACHE, list_relative_paths(output))
    return {"figure": name}
