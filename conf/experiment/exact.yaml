# @package _global_
# Every query of every search is computed exactly, so the edits do not depend on the hardware.
precision: fp32
fit_precision: fp32
screening: false
