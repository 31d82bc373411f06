"""Attacks, one algorithm per module."""
