# @package _global_
# For defend -m: every built-in detector, without and with the second opinion, in one table.
defaults:
  - override /attack: guided
  - override /defense: second_opinion

n_timing: 32
bertscore: null
# A query to ADDMU is 201 rows of the classifier, so these budgets are below the defaults.
evasion_budget: 20
attack:
  budget: 20

hydra:
  sweeper:
    params:
      dataset: rt,sst2
      detector: repair,fgws,uapad,rde,wdr,rsv,mlmd,addmu
