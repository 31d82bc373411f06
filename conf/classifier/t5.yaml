_target_: redherring.deployment.classifier_sources.Transformer
name: t5
checkpoint: null        # a trained classifier, as a hub id or a directory
label: null             # the label to audit, for a multi-label head
base: google-t5/t5-small
published: ${preset.checkpoints}  # null always fine-tunes
training:
  _target_: redherring.training.config.TrainingConfig
  learning_rate: 3.0e-4
  epochs: 2
  max_steps: ${preset.max_steps}
  batch_tokens: 1024
  max_length: 256
