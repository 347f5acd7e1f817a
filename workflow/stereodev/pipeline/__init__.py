"""The workflow's runtime: code hashes, worker processes, jobs and steps."""
