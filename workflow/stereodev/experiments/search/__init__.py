"""The parameter search, which finds parameter sets at which hypotheses are supported.

It samples the search space, optimises the parameters for each goal, and then confirms and
simplifies the best parameter set. Every step is a pure function of the config and of the tables of
earlier steps. The term "map" refers to the initial Sobol' sample of the space. A `setting` column
holds either a parameter set as JSON or the index of a parameter set in the map.
"""
