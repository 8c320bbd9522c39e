"""The `exir` command."""

import sys

from . import _exir


def main() -> int:
    return _exir.main(["exir", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
