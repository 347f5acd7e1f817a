# More seeds, as a cluster can afford.
seeds: 200
sweep:
  seeds: 100
  seeds_per_job: 100
