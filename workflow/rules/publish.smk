# Rules that copy cached files to their published names in results/.

from stereodev.pipeline.cleaning import clean_cache

ARTIFACTS = {}  # maps each published name to (part, cached file)
SOURCE_PATTERNS = {}  # maps each published name to a glob of the config's cached files
for part, files in PART_FILES.items():
    for path in files:
        name = paths.get_published_name(os.path.basename(path))
        if name in ARTIFACTS:
            exit_with_error(f"two rules publish {name}")
        if "{" in path.replace("{parts}", ""):
            exit_with_error(f"{path} has wildcards: gather it first")
        ARTIFACTS[name] = part, path
        if part not in PART_ERRORS:
            SOURCE_PATTERNS[name] = list_relative_paths(path)[0].format(parts="*")


rule publish_cached:
    """Update the published files first, so that a killed run leaves no stale file."""
    input:
        get_trigger_file,
    output:
        temp(touch("<cache>/publish/started")),
    log:
        "<cache>/publish/started.log",
    priority: 100
    localrule: True
    run:
        os.utime(TRIGGER, (0, 0))
        publish_results()


rule publish_parts:
    """Publish the summary and the parts in the wildcard `parts`, such as "learning+detection"."""
    input:
        parts=create_part_selector(PART_FILES),
        summaries=PART_FILES["summary"],
        after=rules.publish_cached.output,
    output:
        touch("<cache>/publish/{parts}.done"),
    log:
        "<cache>/publish/{parts}.log",
    localrule: True
    run:
        publish_results([*input.parts, *input.summaries])


rule publish_file:
    """Publish one file that is a target or the input of a host workflow's rule."""
    input:
        source=get_cached_source_file,
        after=[*rules.publish_cached.output, *PLUGIN_ARCHIVE],
    output:
        update("<results>/{name}"),  # `update` stops Snakemake from deleting an edited file
    log:
        "<cache>/publish/{name}.log",
    wildcard_constraints:
        name="|".join(map(re.escape, ARTIFACTS)),
    localrule: True
    run:
        publish_results(input.source)


rule clean:
    """List the unused cached files. `stereodev clean --remove` deletes them too."""
    log:
        "<cache>/publish/clean.log",
    localrule: True
    run:
        clean_cache(RESULTS, dict.fromkeys(VARIANTS, range(CONFIG.seeds)) | REQUIRED_SEEDS)


with report_errors():
    save_parse_cache()
    SNAPSHOT = NamedTemporaryFile(dir=".snakemake/stereodev", buffering=0)  # deleted at exit
    pickle.dump((CONFIG, PLUGINS, VARIANTS, COMPUTED_VALUES, RUN_ID), SNAPSHOT)
    os.environ[SNAPSHOT_VARIABLE] = os.path.abspath(SNAPSHOT.name)
