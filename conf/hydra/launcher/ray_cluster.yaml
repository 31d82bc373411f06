# Hydra's Ray launcher, set to join a running cluster. docs/clusters.md explains it.
defaults:
  - ray

ray:
  init:
    address: ${oc.env:RAY_ADDRESS,auto}
    object_store_memory: null  # the launcher's own default is refused by a running cluster
    runtime_env:
      env_vars:
        REDHERRING_CACHE: ${oc.env:REDHERRING_CACHE,""}
        REDHERRING_DATA: ${oc.env:REDHERRING_DATA,""}
        MLFLOW_TRACKING_URI: ${oc.env:MLFLOW_TRACKING_URI,""}
        MLFLOW_EXPERIMENT_NAME: ${oc.env:MLFLOW_EXPERIMENT_NAME,""}
  remote:
    num_cpus: 1
    num_gpus: 0
    max_calls: 1  # a new process for each job, which frees its models
