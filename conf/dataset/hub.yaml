_target_: redherring.data.custom.HubData
name: hub
id: ???
subset: null
split: null             # test, or else validation, or else the first
text_column: null       # found by name if null
label_column: null      # likewise; none lets the classifier's predictions stand in
context_column: null    # the first sentence of a pair
genre_column: null      # for attack=samanta_mehta
labels: null            # the label values in the classifier's order, such as [ham, spam]
fit_on: null            # a built-in data set to train and fit on; all own texts are then evaluated
shares: [0.6, 0.2, 0.2] # otherwise: train, fit, eval
