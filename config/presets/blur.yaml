# Does vision that starts blurred and sharpens learn better than vision that is sharp from birth?
# docs/experiments.md walks through it.
parts: [learning]
seeds: 20
datasets: [pink]
models: [sharp, lifting, reverse]

# Blur also lowers contrast, to which the default normalisation is very sensitive.
filters: {normalisation: invariant}

schedules:
  sharp:
    - {iterations: 20}
    - {iterations: 15}
  lifting:
    - {iterations: 20, blur: {from: 4, to: 0}}
    - {iterations: 15}
  reverse:
    - {iterations: 15}
    - {iterations: 20, blur: {from: 0, to: 4}}

tests:
  blur 1: {blur: 1}
  blur 2: {blur: 2}
  blur 4: {blur: 4}

hypotheses:
  - {model: lifting, matches: sharp}
  - {model: lifting, beats: reverse}
  - {model: lifting, beats: sharp, test: [blur 1, blur 2, blur 4]}
