usage:
  mandatory-flags:
    desc: >-
      Install this repository with pip first: the rules call its Python package.
      The flag lets short jobs share warm worker processes.
    flags: --force-use-threads
  software-stack-deployment:
    conda: false
    apptainer: false
    apptainer+conda: false
  report: true
