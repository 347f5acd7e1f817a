# The config and the plug-in fingerprints, frozen at the start of the run.

import atexit
import gc
import pickle
import re
from contextlib import contextmanager, suppress
from tempfile import NamedTemporaryFile
from uuid import uuid4

from stereodev.errors import InputError, format_user_error
from stereodev.experiments.validation.loading import load_config
from stereodev.io import paths
from stereodev.plugins.fingerprints import fingerprint_plugin
from stereodev.plugins.references import list_plugins

# The libraries, rules and DAG are never freed, and garbage collection passes over them would take a
# tenth of the run time.
gc.set_threshold(200_000)
atexit.register(gc.freeze)

CACHE = Path(rules.all.log[0]).parents[1]  # includes a module's `prefix` and `pathvars`
RESULTS = CACHE.parent
# A job that runs in a separate Snakemake process parses the rules again, and loads the config
# snapshot from the path in this environment variable.
SNAPSHOT_VARIABLE = f"STEREODEV_SNAPSHOT_{paths.hash_json(str(RESULTS))}"
IS_JOB_PROCESS = "--target-jobs" in sys.argv
IS_MODULE = bool(__name__)  # Snakemake sets `__name__` only if a host workflow imports this one
IS_CLUSTER_RUN = workflow.nodes is not None  # a local run treats --jobs as --cores
# A run that has only these arguments may skip building the DAG. Other arguments, such as
# --forcerun, need the completed jobs to be in the DAG.
PLAIN_ARGUMENT = re.compile(r"[^-]|-[cds]|--(cores|config|directory|snakefile|workflow-profile)")
IS_PLAIN_RUN = "snakemake" in sys.argv[0] and all(map(PLAIN_ARGUMENT.match, sys.argv))


@contextmanager
def report_errors(error_type=lambda message: SystemExit(f"stereodev: {message}")):
    """Re-raise InputError and OSError as `error_type`, so that no traceback is printed.

    Within a job, `error_type` must be WorkflowError.
    """
    try:
        yield
    except (InputError, OSError) as error:
        raise error_type(format_user_error(error)) from None


def exit_with_error(message):
    sys.exit(f"stereodev: {message}")


def load_study_config():
    """Load the config from the command line and config files, or from the host workflow."""
    if IS_MODULE:
        study = load_config([], config, [])
    else:
        options = workflow.config_settings
        start_directory = os.environ.get(paths.START_DIRECTORY_VARIABLE, paths.PROJECT_DIRECTORY)
        directories = [Path(), Path(start_directory), paths.PROJECT_DIRECTORY]
        study = load_config(options.configfiles, options.config, directories)
    if IS_CLUSTER_RUN and not study.seeds_per_job:  # a cluster job takes seconds to start
        study = study.model_copy(update={"seeds_per_job": 500})
    return study


def load_snapshot():
    """Return the tuple (config, plug-in fingerprints, variants, computed values, run ID).

    A job process reads the tuple from the main process's snapshot file. The main process creates
    it.
    """
    if IS_JOB_PROCESS and os.path.exists(path := os.environ.get(SNAPSHOT_VARIABLE, "")):
        return pickle.loads(Path(path).read_bytes())
    study = load_study_config()
    dump = study.model_dump(mode="json")
    plugins = {name: fingerprint_plugin(name, dump["plugin_files"]) for name in list_plugins(dump)}
    return study, plugins, {}, {}, uuid4().hex


with report_errors():
    CONFIG, PLUGINS, VARIANTS, COMPUTED_VALUES, RUN_ID = load_snapshot()
