defaults:
  - common
  - _self_
  - dataset: demo
  - detector: wdr
  - attack: redherring
  - defense: confidence_check
  - classifier: distilbert  # after attack, whose default classifier=none overrides
  - experiment: null
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

evasion_budget: 30  # detector queries per text for the real attack behind tpr_adaptive; 0 skips it
n_timing: 0         # evaluation texts on which the detector is timed, for ms_per_text; 0 skips it
