# @package _global_
# The paper as published. It needs access to the hub, and a GPU to finish in reasonable time.
n: 1000
n_fit: 1000
precision: fp32
fit_precision: fp32
screening: false
preset:
  variant: paper
  vectors: hf://stanfordnlp/glove/glove.42B.300d.zip
  budget: null
  max_steps: null
  # The paper's SST-2 DistilBERT scores 55.7%, so that cell keeps the default checkpoint.
  checkpoints:
    albert/albert-base-v2:
      ag_news: textattack/albert-base-v2-ag-news
      imdb: textattack/albert-base-v2-imdb
      rt: textattack/albert-base-v2-rotten-tomatoes
      sst2: textattack/albert-base-v2-SST-2
    FacebookAI/roberta-base:
      ag_news: textattack/roberta-base-ag-news
      imdb: textattack/roberta-base-imdb
      rt: textattack/roberta-base-rotten-tomatoes
      sst2: textattack/roberta-base-SST-2
    distilbert/distilbert-base-uncased:
      ag_news: textattack/distilbert-base-uncased-ag-news
      imdb: textattack/distilbert-base-uncased-imdb
    google-bert/bert-base-uncased:
      rt: textattack/bert-base-uncased-rotten-tomatoes
