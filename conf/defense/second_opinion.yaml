_target_: redherring.defenses.second_opinion.SecondOpinion
name: second_opinion
checkpoint: null  # a trained second classifier; if null, the first base of another family is fine-tuned
bases: [FacebookAI/roberta-base, google-bert/bert-base-uncased]
learning_rate: 2.0e-5
max_steps: ${preset.max_steps}
min_probability: 0.6  # a flag is kept if the probability of an attack is above this
