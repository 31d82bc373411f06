defaults:
  - redherring
  - _self_

name: detector_only
keep_label: false
