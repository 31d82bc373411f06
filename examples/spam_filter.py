"""A spam classifier and a detector of your own, as docs/own-model.md audits them."""

import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

train = pd.read_csv("spam_train.csv", keep_default_na=False)
classifier = make_pipeline(TfidfVectorizer(), LogisticRegression(C=10, class_weight="balanced"))
classifier.fit(train["text"], train["label"])


def detector(texts):
    """Flag each of `texts` whose spam probability depends strongly on one word."""
    scores = []
    for text in texts:
        words = text.split()
        indices = range(min(len(words), 200))  # bounds the cost of a very long text
        variants = [" ".join(words[:i] + words[i + 1 :]) for i in indices]
        probabilities = classifier.predict_proba([text, *variants])[:, 1]
        scores.append(abs(probabilities - probabilities[0]).max())
    return [(score > 0.15, score) for score in scores]
