# Snakemake loads this profile automatically, and its values override those of --profile.
# It therefore sets no cores, resources or retries.

# Jobs take milliseconds, so they run in persistent workers and are not scheduled by an ILP solver.
force-use-threads: true
scheduler: greedy
# Cache keys, not Snakemake's metadata, detect changes to settings and code.
rerun-triggers: [mtime]
rerun-incomplete: true
# Print progress and errors, instead of a paragraph for each of hundreds of jobs.
logger: [stereodev]
