_target_: redherring.attacks.guided.Guided
name: guided
budget: 50                # detector queries per text
source_label: null        # attack one class only
language: en              # texts in another language are untested; null searches every text
guard: true
max_additions: 3          # words or phrases added to one text
screened: 40              # proposed additions that the classifier scores in each round
n_fit: 12                 # fit texts that are searched first, to learn which words work
phrases: []               # your own words and phrases, which are tried first
