_target_: redherring.attacks.pwws.PWWS
name: pwws
budget: null        # classifier queries per text
source_label: null  # attack one class only
language: en        # texts in another language are untested; null searches every text
confidence: 0.0     # continue until the wrong label has this probability
rank_by_synonyms: true  # false orders the words by saliency alone, for a third of the queries
n_retrain: 0        # also retrain on this many attacked training texts
