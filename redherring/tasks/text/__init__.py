"""Builds prerequisites, runs experiments and returns their results."""
