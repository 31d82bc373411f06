"""Counts the distinct evaluation texts that are identified as not English, and so untested."""

from argparse import ArgumentParser

from benchmarks.common import print_table
from redherring.data.named import NamedData
from redherring.data.splits import select_distinct
from redherring.lexicon.language import is_other_language

DATASETS = ("rt", "sst2", "ag_news", "sms_spam", "imdb")


def main() -> None:
    ArgumentParser(description=__doc__).parse_args()
    texts = {name: _load_evaluation_texts(name) for name in DATASETS}
    matches = {name: [t for t in texts[name] if is_other_language(t, "en")] for name in DATASETS}
    rows = ([name, len(texts[name]), len(matches[name])] for name in DATASETS)
    print_table("Language", ["Data set", "Texts", "Not English"], rows)
    for name in DATASETS:
        for text in matches[name]:
            print(f"{name}: {text!r:.100}")


def _load_evaluation_texts(dataset: str) -> list[str]:
    return [example.text for example in select_distinct(NamedData(dataset).load().eval)]


if __name__ == "__main__":
    main()
