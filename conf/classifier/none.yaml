# @package _global_
defaults:
  - override /attack: guided  # only the meaning guard can tell that a flagged text is harmless

classifier:
  _target_: redherring.deployment.classifier_sources.NoClassifier
  name: none
