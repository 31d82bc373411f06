_target_: redherring.deployment.classifier_sources.Transformer
name: roberta
checkpoint: null        # a trained classifier, as a hub id or a directory
label: null             # the label to audit, for a multi-label head
base: FacebookAI/roberta-base
published: ${preset.checkpoints}  # null always fine-tunes
training:
  _target_: redherring.training.config.TrainingConfig
  learning_rate: 2.0e-5
  epochs: 2
  max_steps: ${preset.max_steps}
  batch_tokens: 1024
  max_length: 256
