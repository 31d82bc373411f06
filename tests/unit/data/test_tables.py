import pytest

from redherring.core.errors import DataError
from tests.support.data_files import format_jsonl, load_corpus, read_rows, read_texts


def test_chat_yields_last_user_turn():
    roles = ["system", "user", "assistant", "user", "assistant"]
    turns = [{"role": role, "content": f"turn {index}"} for index, role in enumerate(roles)]
    assert read_texts(format_jsonl({"messages": turns, "tags": ["a"]}), "data.jsonl") == ["turn 3"]


@pytest.mark.parametrize(
    "value",
    [
        {"en": "Warm bread"},
        ["Warm", "bread"],
        [{"role": "system", "content": "Be kind"}],
        [{"role": "user", "content": [{"type": "image"}]}],
    ],
)
def test_nested_value_error_names_row(value):
    with pytest.raises(DataError, match=r"Row 2 .* nested value in column 'text'"):
        read_rows(format_jsonl({"text": "Fine"}, {"text": value}), "data.jsonl")


def test_json_keys_merge_across_rows_but_not_within_one():
    assert read_texts(format_jsonl({"Text": "a"}, {"text": "b"}, {}), "d.jsonl") == ["a", "b", ""]
    with pytest.raises(DataError, match="'Text' and 'text'"):
        read_rows(format_jsonl({"Text": "a", "text": "b"}), "data.jsonl")


def test_record_without_the_text_key_is_named():
    records = [{"text": "Tea"}, {"text": None}, {"text": ""}, {"txt": "Soup"}, {"txt": "Pie"}]
    assert read_texts(format_jsonl(*records[:3]), "data.jsonl") == ["Tea", "", ""]
    with pytest.raises(DataError, match=r"Row 4 of data\.jsonl has no key 'text'"):
        read_texts(format_jsonl(*records), "data.jsonl", text_column="text")


QUOTED_LINES = ['"Back at five', "Bring the keys", 'The shelf is 30"', "Done"]


@pytest.mark.parametrize(("header", "settings"), [(["text"], {}), ([], {"columns": ["text"]})])
def test_multiline_row_in_single_column_tsv_requires_delimiter_setting(header, settings):
    with pytest.raises(DataError, match=rf"line {len(header) + 1}\. Set dataset\.delimiter=none"):
        read_texts("\n".join(header + QUOTED_LINES), "data.tsv", **settings)
    assert read_texts(name="data.tsv", delimiter="none", **settings) == QUOTED_LINES
    merged_text = "\n".join(QUOTED_LINES[:3]).strip('"')
    assert read_texts(name="data.tsv", delimiter="tab", **settings) == [merged_text, "Done"]


def test_multiline_row_in_csv_is_logged(capsys):
    assert len(read_texts("\n".join(["text", *QUOTED_LINES]))) == 2
    assert "line break inside quotes. The first starts on line 2." in capsys.readouterr().err


def test_details_account_for_every_row_and_hold_no_text():
    content = 'Export\n\nBody;Class\nTea;1\nTEA ;1\n;0\n;\nBody;Class\n"Two\nlines";0\n'
    assert load_corpus(content).details == {
        "delimiter": "semicolon",
        "header_row": 3,
        "text_column": "Body",
        "label_column": "Class",
        "row_count": 4,
        "duplicate_count": 1,
        "blank_count": 1,
        "skipped_row_count": 4,
        "multiline_row_count": 1,
        "first_multiline_row": 9,
    }


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("text,review,label\na,b,1\n", r"'text' and 'review'.*dataset\.text_column"),
        ("v1,v2\nham,hello there\n", r"'v1', 'v2'.*dataset\.text_column"),
        ("text,label\ngood,1\nslow, but fine,1\n", "Line 3 .* 3 fields"),
        ('text,label\ngood,1\n"never closed,1\nbad,0\n', "Line 3 .* quote"),
        ("text,label\ngood,1\nTotal: 1\n", "Line 3 .* no label"),
        ("text,label\ngood,1\nbad,#DIV/0!\n", "Line 3 .* no label"),
        ("text,label\n", "no rows"),
        ("", "empty"),
        pytest.param("text,label\n" + "x" * 100_001 + ",1\n", "limit is 100,000", id="long"),
    ],
)
def test_invalid_file_error_names_the_cause(content, message):
    with pytest.raises(DataError, match=message):
        read_rows(content)
