# @package _global_
dataset:
  _target_: redherring.data.named.NamedData
  name: ag_news
  max_words: null
  positive_labels: []  # the classes that the detector should flag
preset:
  max_steps: 700  # a step holds half as many of these longer texts
