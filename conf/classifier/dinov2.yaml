defaults:
  - resnet
  - _self_

name: dinov2
base: facebook/dinov2-small
learning_rate: 3.0e-5
