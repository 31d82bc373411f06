"""Writes sms_spam as two CSV files, as an example of your own data."""

import pandas as pd

from redherring.data.named import NamedData

corpus = NamedData("sms_spam").load()
for name, part in {"spam_train.csv": corpus.train, "spam_audit.csv": corpus.eval}.items():
    rows = [(example.text, corpus.labels.values[example.label]) for example in part]
    pd.DataFrame(rows, columns=["text", "label"]).to_csv(name, index=False)
