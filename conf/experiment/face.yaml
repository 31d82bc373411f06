# @package _global_
# Sharif et al.'s eyeglass frames against a face classifier. docs/face.md explains it.
defaults:
  - override /dataset: faces
  - override /classifier: resnet
  - override /detector: none
  - override /attack: eyeglasses
  - override /defense: none

modality: face
n: 10
precision: bf16  # for the gradients, if the hardware has fast bf16
