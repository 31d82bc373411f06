_target_: redherring.tasks.face.classifier.FaceModel
name: resnet
checkpoint: null  # a trained classifier whose class names are the people's directory names
base: microsoft/resnet-50
learning_rate: 5.0e-4
epochs: 15
