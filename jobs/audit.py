"""A one-off audit: spark-submit jobs/audit.py conf/lending.yaml

It takes every option of `fairspark run`, and counts on Spark unless `--engine arrow` is given.
"""

import sys

from fairspark.cli import main

if __name__ == "__main__":
    has_engine = any(argument.partition("=")[0] == "--engine" for argument in sys.argv)
    main(["run", *sys.argv[1:], *([] if has_engine else ["--engine", "spark"])])
