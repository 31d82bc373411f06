"""Fine-tunes a classifier. The same as `redherring train`."""

import sys

from redherring.cli.main import main

if __name__ == "__main__":
    main(["train", *sys.argv[1:]])
