"""The experiments, with one subpackage for the tables and claims of each workflow target."""
