_target_: redherring.defenses.confidence_check.ConfidenceCheck
name: confidence_check
confidence: null  # the paper's C; if null, selected on the fit part
keep: 0.9         # the fraction of catches that the selected C retains
