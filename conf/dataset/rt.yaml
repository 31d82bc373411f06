_target_: redherring.data.named.NamedData
name: rt
max_words: null
positive_labels: []  # the classes that the detector should flag
