_target_: redherring.detectors.wdr.WDR
name: wdr
variant: ${preset.variant}  # original or paper
