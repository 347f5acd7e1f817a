"""Response distributions of neural populations under two hypotheses."""
