_target_: redherring.detectors.rde.RDE
name: rde
components: 100
n_train: 1000
max_fpr: 0.1
