import pandas as pd
import pytest

from redherring.core.errors import ConfigError, DataError
from tests.support.data_files import CLEAN_CSV, ROWS, read_rows, read_texts

SEMICOLON_CSV = 'text;label\n"Fine, I think; 5/5";pos\n"a ""dull"" one";neg\nNA;neg\ncafé;pos\n'


LINES = ["Warm bread", "Late, cold, and salty", "Fine; really", "Nice; post", "Review"]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN_CSV,
        "\ufeff" + SEMICOLON_CSV.replace("\n", "\r\n"),
        "sep=;\n" + SEMICOLON_CSV,
        "Reviews\nExported, today\n\n" + CLEAN_CSV,
        "Reviews\n" + SEMICOLON_CSV,
        "Reviews\n" + CLEAN_CSV,
        "Reviews, March\n" + CLEAN_CSV,
        "Customer reviews;\n;\n" + SEMICOLON_CSV.replace("NA;", ";\n\nNA;"),
        CLEAN_CSV.replace("text,label", " Review ,Sentiment").replace(",pos", ",POS "),
        CLEAN_CSV.replace("text,label", "ReviewText,Label").replace("\n", ",,\n"),
        CLEAN_CSV.replace("NA,", "text,label\nNA,"),
        'label, text\npos, "Fine, I think; 5/5"\nneg, a "dull" one\nneg, NA\npos, café\n',
        "".join(f"{text}\t{label}\n" for text, label in [("Text", "label"), *ROWS]),
    ],
)
def test_csv_layouts_give_the_same_rows(content):
    assert read_rows(content) == ROWS


def test_headerless_file_requires_columns_setting():
    content = "ham\tsee you at six\nspam\twin a prize now\n"
    with pytest.raises(DataError, match=r"dataset\.columns"):
        read_rows(content)
    assert read_rows(content, columns=["label", "text"])[0] == ("see you at six", "ham")


@pytest.mark.parametrize(
    ("name", "content", "settings"),
    [
        ("data.tsv", "a\tYes, please\nb\tNo; thanks\n", {}),
        ("data.txt", "a\tYes, please\nb\tNo; thanks\n", {}),
        ("data.csv", 'a;Yes, please\nb;"No; thanks"\n', {}),
        ("data.tsv", "a|Yes, please\nb|No; thanks\n", {"delimiter": "pipe"}),
        ("data.dat", "a~Yes, please\nb~No; thanks\n", {"delimiter": "~"}),
        ("data.tsv", "Export\nv1\tv2\na\tYes, please\nb\tNo; thanks\n", {"header_row": 2}),
    ],
)
def test_columns_setting_reads_every_row(name, content, settings):
    rows = read_rows(content, name, columns=["label", "text"], **settings)
    assert rows == [("Yes, please", "a"), ("No; thanks", "b")]


@pytest.mark.parametrize(
    ("name", "header", "settings"),
    [
        ("data.tsv", ["text"], {}),
        ("data.txt", ["comment"], {}),
        ("data.txt", [], {"columns": ["text"]}),
        ("data.csv", ["text"], {"delimiter": "none"}),
        ("data.tsv", ["Spring survey", "text"], {}),
    ],
)
def test_single_column_file_keeps_lines_whole(name, header, settings):
    content = "\r\n".join([*header, *LINES[:-1]])
    assert read_texts(content, name, **settings) == LINES[:-1]


@pytest.mark.parametrize("index", [False, True])
def test_data_row_with_column_name_is_not_the_header(index):
    pd.DataFrame({"comment": LINES}).to_csv("data.csv", index=index)
    assert read_texts() == LINES


@pytest.mark.parametrize(
    ("content", "settings", "message"),
    [
        ("kind,words\ncomment,Warm bread\nreply,Cold soup\n", {}, "whether row 2 .* header"),
        ("Comments\nv1;v2\na;Warm bread\n", {}, "whether row 1 .* header"),
        ("comment\nFine\nNice; post\nLate; cold\n", {}, "whether row 3 .* header"),
        ("Reviews\n\ntext\nWarm bread\n", {}, "whether row 1 .* header"),
        ("text\nWarm bread\nLate, cold\nFine\n", {}, r"Line 3 .* 2 fields.*dataset\.delimiter"),
        ("a;Yes, please\nb;No, thanks\n", {"columns": ["label", "text"]}, "Several delimiters"),
        ("Warm bread\na,Cold soup\n", {"columns": ["label", "text"]}, "Line 1 .* 1 fields"),
        ("1,a,Yes; no\n2,b,Soup\n", {"columns": ["label", "text"]}, "Line 1 .* 3 fields"),
        (CLEAN_CSV, {"header_row": 9}, r"empty at dataset\.header_row=9"),
    ],
)
def test_ambiguous_layout_is_refused(content, settings, message):
    with pytest.raises(DataError, match=message):
        read_rows(content, **settings)


@pytest.mark.parametrize("name", ["data.txt", "data.csv", "data.tsv"])
@pytest.mark.parametrize("separator", ["\n", "\n\n"])
@pytest.mark.parametrize("index", [1, 3, 4])
def test_text_equal_to_a_column_name_is_not_the_header(name, separator, index):
    lines = ["Warm bread", "Cold soup", "Slow service", "Fair prices"]
    lines.insert(index, "Message")
    with pytest.raises(DataError, match=r"is the header.*dataset\.header_row.*dataset\.columns"):
        read_texts(separator.join(lines), name)
    assert list(filter(None, read_texts(name=name, columns=["text"]))) == lines


@pytest.mark.parametrize("preamble", ["Spring survey\n\n", "sep=,\n", "sep=;\n"])
def test_unambiguous_preamble_above_a_single_column_is_skipped(preamble):
    assert read_texts(f"{preamble}Review\nWarm bread\n") == ["Warm bread"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"delimiter": "tabs"}, r"dataset\.delimiter cannot be 'tabs'"),
        ({"labels": "[neg,pos]"}, r"dataset\.labels must be a list"),
        ({"columns": "text"}, r"dataset\.columns must be a list"),
    ],
)
def test_invalid_setting_is_named(settings, message):
    with pytest.raises(ConfigError, match=message):
        read_rows(CLEAN_CSV, **settings)


def test_header_row_setting_resolves_ambiguity():
    assert read_texts("Reviews\ntext\nWarm bread\n", header_row=2) == ["Warm bread"]


def test_two_matching_sheets_require_sheet_setting():
    with pd.ExcelWriter("data.xlsx") as book:
        for sheet in ("May", "June"):
            pd.DataFrame({"text": [sheet]}).to_excel(book, sheet_name=sheet, index=False)
    with pytest.raises(DataError, match=r"dataset\.sheet"):
        read_rows(name="data.xlsx")
    assert read_rows(name="data.xlsx", sheet="June") == [("June", None)]
