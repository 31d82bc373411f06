# @package _global_
dataset:
  _target_: redherring.data.named.NamedData
  name: demo
  max_words: null
  positive_labels: []  # the classes that the detector should flag
n: 20
n_fit: 200
