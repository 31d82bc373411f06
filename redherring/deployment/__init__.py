"""Saving and loading a fitted detector with its classifier."""
