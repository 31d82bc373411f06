_target_: redherring.attacks.textattack.TextAttackRecipe
name: textattack
budget: null        # classifier queries per text
source_label: null  # attack one class only
language: en        # texts in another language are untested; null searches every text
recipe: pwws
