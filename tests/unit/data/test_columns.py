import unicodedata

import pytest

from redherring.core.errors import DataError
from tests.support.data_files import load_corpus, read_rows


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("num_reviews,body,label\n7,Warm bread,1\n", ("body", "label")),
        ("text,model_label,gold\nWarm bread,1,0\n", ("text", "gold")),
        ("prompt,category\nName a lake,geography\nAdd two,sums\n", ("prompt", "none")),
        ("review,sentiment\nGood,very positive\n", ("review", "sentiment")),
        ("text,class,label\nWarm bread,a,1\n", ("text", "label")),
    ],
)
def test_columns_match_by_whole_name(content, expected):
    details = load_corpus(content).details
    assert (details["text_column"], details["label_column"]) == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("reviewBody,title\nThe lid came off,Poor\n", r"'title' and 'reviewBody'.*text_column"),
        ("caption,comments\nSunset,12\n", r"'comments' and 'caption'.*text_column"),
        ("question,answer\nHow was it?,Cold\n", r"'question' and 'answer'.*text_column"),
        ("text,predictedLabel\nWarm bread,1\n", r"\['predictedLabel'\].*label_column"),
        ("text,isSpam\nWarm bread,no\n", r"\['isSpam'\].*label_column"),
        ("id,text,abusive\n1,a,0\n2,b,1\n3,c,0\n", r"\['abusive'\].*label_column"),
        ("text,class,target\nWarm bread,1,0\n", r"'class' and 'target'.*label_column"),
    ],
)
def test_ambiguous_columns_are_listed(content, message):
    with pytest.raises(DataError, match=message):
        read_rows(content)


def test_labels_match_in_any_unicode_normal_form():
    content = unicodedata.normalize("NFD", "text,label\nBon,validé\nFroid,rejeté\n")
    assert read_rows(content, labels=["rejeté", "validé"]) == [
        ("Bon", "validé"),
        ("Froid", "rejeté"),
    ]
