"""The command line, and the only code that imports Hydra."""
