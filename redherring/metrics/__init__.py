"""Metric definitions and statistics."""
