_target_: redherring.detectors.huggingface.HuggingFaceDetector
name: huggingface
checkpoint: ???    # a sequence classifier, as a hub id or a directory
revision: null     # a commit, tag or branch on the hub; a run stores the commit that it used
fingerprint: null  # the checksum that the model's files must have; a run stores it
label: null        # the label to flag, by name or index, or a list of them
threshold: 0.5     # probabilities above it are flags
max_length: null   # the most tokens that it reads; null is the model's limit
