import csv
from pathlib import Path

from redherring.report.export import format_latex, write_csv
from redherring.report.tables import Table


def test_latex_commands_are_escaped():
    assert r"\textbackslash{}input\{x\}" in format_latex(Table("", "", "", ["a"], [[r"\input{x}"]]))


def test_csv_escapes_formulas_but_not_negative_numbers():
    write_csv(Path("table.csv"), ["=a", "b", "c"], [[" @SUM(A1)", -0.5, "-1+1"]])
    rows = list(csv.reader(Path("table.csv").read_text("utf-8-sig").splitlines()))
    assert rows == [["'=a", "b", "c"], ["' @SUM(A1)", "-0.5", "'-1+1"]]
