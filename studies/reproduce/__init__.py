"""Runs the paper's experiments at sizes that are feasible on a CPU, and tests its claims."""
