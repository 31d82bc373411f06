"""Interchangeable ways to run a classifier."""
