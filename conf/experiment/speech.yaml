# @package _global_
# Carlini and Wagner's attack on a speech recogniser. docs/speech.md explains it.
defaults:
  - override /dataset: speech
  - override /classifier: wav2vec2
  - override /detector: none
  - override /attack: carlini_wagner
  - override /defense: none

modality: speech
n: 10
precision: bf16  # for the gradients, if the hardware has fast bf16

defenses:  # evaluated by defend.py
  _target_: redherring.tasks.speech.defenses.SpeechDefenses
  noise_db: [-50, -40, -30, -20]  # one filter each: the peak of uniform noise over the clip's peak
  mp3_compression: 0.5            # on libsndfile's scale, where 0 is the highest bit rate
  detector_noise_db: -30          # the detector flags a clip if noise at this level
  max_change: 0.25                # changes more than this fraction of its characters
