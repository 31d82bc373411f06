_target_: redherring.detectors.custom.CustomDetector
name: custom
function: ???         # module:name of a callable
threshold: null       # scores above it are flags; 0.5 if null
label: null           # if it returns labels: the one that means a flag, or a list of them
negative_label: null  # the other labels, if there are several and it returns only its top label
batch_size: 32        # the maximum number of texts per call
version: null         # any value enables caching; change it when the detector changes
