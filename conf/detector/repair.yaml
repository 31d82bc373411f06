_target_: redherring.detectors.repair.Repair
name: repair
odds: 0.3  # the prior odds that a word is a substituted synonym
max_fpr: 0.1
