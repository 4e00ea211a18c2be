"""The nightly gate: spark-submit jobs/nightly_gate.py conf/nightly.yaml --period 2027-01-02

It counts one period, saves it, judges the window and writes the reports, and only then fails.
With no `--period`, that period is yesterday in the source's time zone.
"""

import argparse

from fairspark.cli import main

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("config")
    parser.add_argument("--period")
    parser.add_argument("--engine", default="spark", choices=["spark", "arrow"])
    options = parser.parse_args()
    period = ["--yesterday"] if options.period is None else ["--period", options.period]
    main(["run", options.config, "--engine", options.engine, *period])
