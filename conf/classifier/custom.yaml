_target_: redherring.deployment.classifier_sources.CustomClassifier
name: custom
function: ???           # module:name of a callable, or of an object with predict_proba
classes: null           # the names of its outputs
outputs: null           # probabilities, percentages or logits; null requires rows that sum to 1
label: null             # the output to audit, if they are independent scores such as sigmoids
batch_size: 32          # the maximum number of texts per call
window_size: null       # leading characters that may be edited; null is 50,000,000 / the text's length
unknown_token: "[UNK]"  # the token that WDR masks a word with
version: null           # any value enables caching; change it when the model changes
