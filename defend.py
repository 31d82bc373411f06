"""Measures a defence. The same as `redherring defend`."""

import sys

from redherring.cli.main import main

if __name__ == "__main__":
    main(["defend", *sys.argv[1:]])
