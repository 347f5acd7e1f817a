"""The Python API: running, loading, saving, plotting, exporting and comparing studies."""
