# snakemake --profile profiles/slurm
# Fill in these two, or leave them out for your cluster's defaults.
default-resources:
  # slurm_account: my-lab
  # slurm_partition: short
  tmpdir: system_tmpdir

# The official SLURM executor, with stereodev's status check. It takes the same slurm-* keys.
executor: stereodev-slurm
jobs: 100
# A job that fails or is cancelled is submitted again, with twice the memory and time.
retries: 2
# squeue needs no accounting.
slurm-status-command: squeue
seconds-between-status-checks: 10
# A shared file system may be slow to show a finished job's files.
latency-wait: 60
