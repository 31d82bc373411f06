_target_: redherring.data.named.NamedData
name: sst2
max_words: null
positive_labels: []  # the classes that the detector should flag
