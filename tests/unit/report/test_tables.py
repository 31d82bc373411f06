from redherring.report.tables import build_tables
from redherring.storage.run_result import Run


def build_table_run(dataset):
    names = {"dataset": dataset, "classifier": "albert", "detector": "wdr", "attack": "redherring"}
    metrics = {"n": 10, "overlap": 7, "fpr_after": 0.8}
    config = {group: {"name": name} for group, name in names.items()}
    return Run("attack", metrics, {"fpr_after": [0.49, 0.94]}, config=config)


def test_measured_value_is_followed_by_the_published_one():
    run = build_table_run("rt")
    [table] = [table for table in build_tables([run]) if table.slug == "table_2"]
    assert table.rows[0][-2:] == ["20.0 (6 to 51)", "6.0"]


def test_paper_columns_appear_only_where_the_paper_has_a_figure():
    def list_paper_cells(*datasets):
        runs = [build_table_run(dataset) for dataset in datasets]
        [table] = [table for table in build_tables(runs) if table.slug == "table_2"]
        return [row[-1] for row in table.rows] if table.quotes_paper else None

    assert list_paper_cells("demo") is None
    assert list_paper_cells("demo", "rt") == ["", "6.0"]
