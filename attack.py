"""Attacks a detector. The same as `redherring attack`."""

import sys

from redherring.cli.main import main

if __name__ == "__main__":
    main(["attack", *sys.argv[1:]])
