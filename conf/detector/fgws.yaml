_target_: redherring.detectors.fgws.FGWS
name: fgws
variant: ${preset.variant}  # original or paper
vectors: ${preset.vectors}  # an encoder, a GloVe .txt or .zip, or hf://owner/repository/file
neighbours: 10              # 0 uses WordNet alone
max_fpr: 0.1
