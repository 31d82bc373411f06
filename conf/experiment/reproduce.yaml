# @package _global_
# The paper's detector variants and attack, on models that a CPU can fine-tune.
precision: fp32
fit_precision: fp32
screening: false
preset:
  variant: paper
