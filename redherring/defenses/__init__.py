"""Defences, one algorithm per module. Each turns a detector into a detector."""
