"""Writes data files into the working directory, and reads them with the package."""

import json
from itertools import combinations
from pathlib import Path

import pandas as pd

from redherring.data.custom import FileData
from redherring.data.splits import normalize_for_deduplication
from redherring.data.textattack_log import read_attack_log

ROWS = [("Fine, I think; 5/5", "pos"), ('a "dull" one', "neg"), ("NA", "neg"), ("café", "pos")]
CLEAN_CSV = 'text,label\n"Fine, I think; 5/5",pos\n"a ""dull"" one",neg\nNA,neg\ncafé,pos\n'


def load_corpus(content=None, name="data.csv", **settings):
    """Write `content`, if any, to the file `name`, and load that with `settings`."""
    if content is not None:
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return FileData(path=name, **settings).load(for_fitting=False)


def read_rows(content=None, name="data.csv", **settings):
    """Return the text and the label value of each row."""
    corpus = load_corpus(content, name, **settings)
    values = corpus.labels.values
    return [(e.text, values[e.label] if values else None) for e in corpus.eval]


def read_texts(content=None, name="data.csv", **settings):
    return [example.text for example in load_corpus(content, name, **settings).eval]


def format_jsonl(*records):
    return "\n".join(map(json.dumps, records))


def read_log(*attacks):
    """Write the (original, perturbed) pairs in `attacks` to log.csv, and read it."""
    frame = pd.DataFrame(attacks, columns=["original_text", "perturbed_text"])
    frame.assign(ground_truth_output=1).to_csv("log.csv")
    return read_attack_log(Path("log.csv"))


def assert_disjoint(corpus):
    parts = [
        set(map(normalize_for_deduplication, part))
        for part in (corpus.train, corpus.fit, corpus.eval)
    ]
    assert all(parts)
    assert all(a.isdisjoint(b) for a, b in combinations(parts, 2))
