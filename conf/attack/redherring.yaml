_target_: redherring.attacks.redherring.RedHerring
name: redherring
budget: ${preset.budget}  # detector queries per text
source_label: null        # attack one class only
language: en              # texts in another language are untested; null searches every text
mask_model: google-bert/bert-base-uncased
guard: false              # search only among texts that pass the meaning guard
candidates: 10            # fillers that the mask model proposes per position
