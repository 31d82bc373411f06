import gzip

import pandas as pd
import pytest

from redherring.core.errors import (
    DataError,
)
from redherring.data import file_readers
from tests.support import awkward
from tests.support.data_files import (
    CLEAN_CSV,
    ROWS,
    read_rows,
    read_texts,
)


@pytest.mark.parametrize("suffix", ["csv", "tsv", "jsonl", "json", "parquet", "xlsx", "jsonl.gz"])
def test_every_format_keeps_every_character(suffix):
    texts = [text.replace("\x1b", "") for text in awkward.TEXTS]  # .xlsx cannot store ESC
    frame, name = pd.DataFrame({"Text": texts, "label": 1.0}), f"data.{suffix}"
    if suffix in ("csv", "tsv"):
        frame.to_csv(name, sep="," if suffix == "csv" else "\t", index=False)
    elif suffix.startswith("json"):
        frame.to_json(name, orient="records", lines=suffix != "json")
    elif suffix == "xlsx":
        frame.to_excel(name, startrow=2, startcol=1)
    else:
        frame.to_parquet(name)
    assert read_rows(name=name) == [(text, "1") for text in texts]


def test_tsv_quotes_may_be_literal():
    content = 'text\tlabel\n" so it begins\t1\nand ends "\t0\n'
    assert read_rows(content, "data.tsv") == [('" so it begins', "1"), ('and ends "', "0")]


def test_text_file_keeps_quotes():
    lines = ['"Fresh" is a stretch', '"Good', 'bread"']
    assert read_texts("\n".join(lines), "data.txt", columns=["text"]) == lines


def test_tsv_quotes_do_not_merge_complete_rows():
    texts = ['"Back at five', "Bring the keys", 'The shelf is 30"', "Done"]
    assert read_texts("label\ttext\n" + "".join(f"1\t{t}\n" for t in texts), "data.tsv") == texts


def test_quoted_tsv_keeps_multiline_texts():
    texts = ["Dear all,\nthe lift is out", "Done"]
    pd.DataFrame({"label": 1, "text": texts}).to_csv("data.tsv", sep="\t", index=False)
    assert read_texts(name="data.tsv") == texts


def test_parquet_bytes_are_decoded():
    pd.DataFrame({"text": ["café".encode()], "label": [b"pos"]}).to_parquet("data.parquet")
    assert read_rows(name="data.parquet") == [("café", "pos")]
    pd.DataFrame({"text": [b"tea", "café".encode("cp1252")]}).to_parquet("data.parquet")
    with pytest.raises(DataError, match=r"Row 2 .* not UTF-8"):
        read_rows(name="data.parquet")


def test_decoding_error_names_the_encoding_setting():
    with pytest.raises(DataError, match=r"not UTF-8.*dataset\.encoding"):
        read_rows(CLEAN_CSV.encode("cp1252"))
    assert read_rows(encoding="cp1252") == ROWS


def test_size_limit_applies_to_decompressed_content(monkeypatch):
    monkeypatch.setattr(file_readers, "MAX_FILE_BYTES", 1000)
    with pytest.raises(DataError, match="limit"):
        read_rows(gzip.compress(b"text\n" + b"a\n" * 1000), "data.csv.gz")
