_target_: redherring.data.named.NamedData
name: sms_spam
max_words: null
positive_labels: null  # the classes that the detector should flag, such as [spam]
