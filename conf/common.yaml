modality: text          # experiment=speech and experiment=face change it
n: 100                  # evaluation texts: the first n of a seeded shuffle
n_fit: 400              # texts that detectors and defences are fitted on
n_score: ${n}           # evaluation texts given a real attack, to score the detector; 0 skips it
seed: 0                 # of every stage that has no value under seeds
device: auto            # or cpu, cuda, cuda:1
precision: auto         # of the search: or fp32, bf16, fp16; every verdict is computed in fp32
fit_precision: auto     # the same for the real attacks on fit texts; half precision may find others
screening: true         # searches estimate most candidates' scores; every verdict is still exact
width: null             # concurrent searches: up to 32 on a CPU, 4,096 on a GPU; it changes only speed
shards: 1               # splits the evaluation texts over this many jobs, then merges them
shard: null             # does only this one of them, counted from 0, and writes no result
check_classifier: true  # stop if the classifier is near chance, or the labels look swapped
attack_log: null        # a TextAttack CSV log, whose attacks replace PWWS
replay: ${gate.baseline}  # a run directory, whose texts are evaluated and whose attacks are replayed

seeds:                  # null uses seed
  _target_: redherring.tasks.seeds.Seeds
  sample: null          # the evaluation texts
  train: null           # fine-tuning the classifier
  fit: null             # the fit texts, fitting, and a random detector's draws
  attack: null          # the attack's random choices

# What `experiment=` changes for every option of a group.
preset:
  variant: original
  vectors: sentence-transformers/all-MiniLM-L6-v2
  budget: 200
  max_steps: 400
  checkpoints:          # by base model and data set
    distilbert/distilbert-base-uncased:
      demo: distilbert/distilbert-base-uncased-finetuned-sst-2-english
      sst2: distilbert/distilbert-base-uncased-finetuned-sst-2-english

guard:                  # null skips the meaning guard
  _target_: redherring.constraints.meaning_guard.MeaningGuard
  threshold: 0.7        # the least probability that a reader accepts all of a text's additions
  model: FacebookAI/roberta-base
  coefficients: null    # a file fitted on that model; null is the packaged one
  function: null        # module:name of your own judge, which replaces the verdict
  version: null         # its results are cached only under a version
  device: ${device}

bertscore:              # null skips BERTScore
  _target_: redherring.metrics.bertscore.BertScore
  model: FacebookAI/roberta-large
  layer: 17
  precision: ${precision}
  device: ${device}

traffic:                # assumed fractions of all posts, for the moderators' cost
  _target_: redherring.metrics.text.Traffic
  attack_share: 0.01
  red_herring_share: 0.01

gate:                   # exit with status 3 unless the run shows that the metric is inside the limits
  metric: null          # the run's headline metric
  min: null
  max: null
  baseline: null        # a run directory; false alarms and catches must not regress from it
  tolerance: 0.1        # the largest regression that a paired interval may leave open
  junit: null           # a path for the result as JUnit XML

tracking:
  enabled: true
  experiment: null      # MLFLOW_EXPERIMENT_NAME, or else redherring
  log_texts: true       # false keeps every text, sound, picture and log file out of MLflow

hydra:
  run:
    # Microseconds, so that runs started together do not share a directory.
    dir: outputs/${now:%Y-%m-%d}/${now:%H-%M-%S-%f}
  sweep:
    # Absolute, since a launcher may start a job in another directory.
    dir: ${hydra.runtime.cwd}/multirun/${now:%Y-%m-%d}/${now:%H-%M-%S-%f}
  callbacks:
    credentials:
      _target_: redherring.cli.credential_check.RefuseCredentials
    archive:
      _target_: redherring.cli.sweep.ArchivePreviousRuns
    summary:
      _target_: redherring.cli.sweep.SweepSummary
  help:
    header: |
      Usage: redherring ${hydra.job.config_name} [-m] [group=option ...] [setting=value ...]
      With -m, comma-separated values make a sweep: -m dataset=rt,sst2 detector=wdr,fgws
    footer: ""
