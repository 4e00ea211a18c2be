"""A Great Expectations gate on a table of lending decisions. Copy it and change `lending_suite`.

    spark-submit jobs/gx_gate.py DATA [--project FOLDER]

Exit codes: 0 the gate is open, 3 a critical expectation failed, 4 one could not be decided, 2 bad input.
"""

import argparse
import sys
from pathlib import Path

import great_expectations as gx
from great_expectations.expectations import (  # type: ignore[attr-defined]
    ExpectColumnValuesToBeBetween,
    ExpectColumnValuesToNotBeNull,
)

import fairspark as fs
import fairspark.expectations as fx

BAD_INPUT = 2
EXIT_CODES = {"fail": 3, "inconclusive": 4}


def lending_suite() -> gx.ExpectationSuite:
    columns = {"groups": ["race", "sex"], "score": "p_repay", "decision": "approved", "label": "repaid"}
    return gx.ExpectationSuite(
        name="lending",
        expectations=[
            ExpectColumnValuesToNotBeNull(column="application_id"),
            ExpectColumnValuesToBeBetween(column="p_repay", min_value=0, max_value=1),
            fx.ExpectTableToSatisfyIndependence(**columns, min_ratio=0.8),
            fx.ExpectTableToSatisfySufficiency(**columns, max_difference=0.05),
            fx.ExpectTableToSatisfySeparation(**columns, max_difference=0.05, severity="warning"),
        ],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", help="A path that Spark can read.")
    parser.add_argument("--format", default="parquet", help="A Spark format with a schema, such as orc.")
    parser.add_argument("--project", type=Path, default="output", help="Where the GX project's gx/ is kept.")
    options = parser.parse_args()
    try:
        table = fs.read_spark(fs.Source(path=options.data, format=options.format))
        options.project.mkdir(parents=True, exist_ok=True)
        context = gx.get_context(mode="file", project_root_dir=options.project)
        result = fx.add_checkpoint(context, lending_suite()).run(batch_parameters={"dataframe": table})
        print(
            fx.summarize(result).encode(sys.stdout.encoding, "backslashreplace").decode(sys.stdout.encoding)
        )
        for site in context.get_docs_sites_urls():
            print(f"Data Docs: {site['site_url']}")
        status = fx.gate_status(result)
    except fs.FairsparkError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(BAD_INPUT)
    print(f"Gate: {status}")
    if status in EXIT_CODES:  # Some platforms take even sys.exit(0) for a failure.
        sys.exit(EXIT_CODES[status])


if __name__ == "__main__":
    main()
