_target_: redherring.detectors.uapad.UAPAD
name: uapad
steps: 300
weight: null  # chosen on the fit part if null
