"""Presentation of results: summaries, tables, plots and the HTML page."""
