"""Detectors of adversarial texts, one algorithm per module."""
