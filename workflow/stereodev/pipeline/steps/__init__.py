"""The workflow's steps. Each rule has a module whose `execute_job` function runs its jobs."""
