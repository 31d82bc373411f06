from redherring.report.formatting import format_percent


def test_rounding_never_gives_a_false_0_or_100_percent():
    assert list(map(format_percent, (0, 0.004, 0.996, 1))) == ["0%", "0.40%", "99.60%", "100%"]
