"""The command as a process of its own."""

import gc

from fairspark.cli import main


def start() -> None:
    # What the libraries have loaded lives to the end. Searching it for garbage takes a fifth of a short run.
    gc.freeze()
    main()


if __name__ == "__main__":
    start()
