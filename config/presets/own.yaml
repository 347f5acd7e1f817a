# Your own stimuli, network and hypothesis. The code is in lab.py, beside this file.
# docs/plugins.md walks through it.
parts: [learning]
seeds: 6

generators: {stripes: "config/presets/lab.py:stripes"}
datasets: [stripes]
network: {kind: "config/presets/lab.py:Net"}

models: [clean, noisy]
schedules:
  clean: [{iterations: 6}]
  noisy: [{iterations: 6, noise: 0.2}]

tests:
  noise: {noise: 0.2}

hypotheses:
  - {model: noisy, beats: clean, test: noise}
