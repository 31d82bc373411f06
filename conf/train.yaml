defaults:
  - common
  - _self_
  - dataset: demo
  - detector: none
  - attack: none
  - defense: none
  - classifier: distilbert  # after attack, whose default classifier=none overrides
  - experiment: null
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

n_accuracy: 2000        # evaluation texts on which accuracy is measured
