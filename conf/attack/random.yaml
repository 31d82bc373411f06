_target_: redherring.attacks.random_words.RandomWords
name: random
budget: ${preset.budget}  # detector queries per text
source_label: null        # attack one class only
language: en              # texts in another language are untested; null searches every text
mask_model: google-bert/bert-base-uncased
guard: false              # match the word counts of RedHerring under the meaning guard
is_control: true          # its words ignore the meaning guard, so a run leads with success_rate
