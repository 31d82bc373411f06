_target_: redherring.attacks.samanta_mehta.SamantaMehta
name: samanta_mehta
budget: null        # classifier queries per text
source_label: null  # attack one class only
language: en        # texts in another language are untested; null searches every text
keywords: true
n_keywords: 20
n_retrain: 200      # also retrain on this many attacked training texts
