_target_: redherring.detectors.llm.LLMDetector
name: llm
checkpoint: ???    # a causal language model, as a hub id or a directory
revision: null     # a commit, tag or branch on the hub; a run stores the commit that it used
fingerprint: null  # the checksum that the model's files must have; a run stores it
prompt: ???        # the question, with {text} where the text goes
system: null       # a system message
chat: true         # false skips the model's chat template
positive_answers: ["Yes", "yes"]  # the first token of each is scored
negative_answers: ["No", "no"]
threshold: 0.5     # probabilities of a positive answer above it are flags
max_length: null   # the most tokens in a prompt; null is the model's limit
