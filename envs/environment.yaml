# conda env create --file envs/environment.yaml && conda activate stereodev
# One environment serves every rule, so Snakemake needs no --use-conda.
name: stereodev
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.14
  - immutables  # for Snakemake; pip would need a C compiler for it
  - pip
  - pip:
      - --constraint constraints.txt
      - --editable ..
