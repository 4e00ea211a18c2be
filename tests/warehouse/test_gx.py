"""Great Expectations' own SQL batches."""

import great_expectations as gx
import pytest
from great_expectations.expectations.row_conditions import Column

import fairspark as fs
import fairspark.expectations as fx

COLUMNS = {"score": "p_repay", "threshold": 0.5, "label": "repaid"}


def expectations(**more):
    return [
        fx.ExpectTableToSatisfyIndependence(groups="race", **COLUMNS, min_ratio=0.95, **more),
        fx.ExpectTableToSatisfyIndependence(
            groups=["sex", ["race", "sex"]], decision="approved", min_ratio=0.5, **more
        ),
        fx.ExpectTableToSatisfySeparation(groups="sex", **COLUMNS, max_difference=0.2, **more),
        fx.ExpectTableToSatisfySufficiency(
            groups="race", segments="region", **COLUMNS, max_difference=0.2, **more
        ),
        fx.ExpectTableToSatisfyCalibration(groups="sex", **COLUMNS, max_difference=0.2, **more),
        fx.ExpectTableToSatisfyAucGap(groups="race", **COLUMNS, max_difference=0.2, **more),
    ]


def outcomes(result):
    assert not any(each.exception_info.get("raised_exception") for each in result.results)
    return [(each.success, each.result["details"]["message"]) for each in result.results]


def on_pandas(rows):
    return outcomes(fx.validate(rows, expectations()))


@pytest.fixture(scope="module")
def loans():
    rows = fs.lending_sample(6_000)
    return rows.astype({"repaid": "Int64", **dict.fromkeys(["race", "sex", "region"], str)})


@pytest.fixture
def context():
    return gx.get_context(mode="ephemeral")


@pytest.fixture(params=["postgresql", "mariadb", "sqlite"])
def assets(request, loans, context):
    """A table's asset, and that of a query of its first 4,000 rows."""
    database = request.getfixturevalue(request.param)
    columns = ["race", "sex", "region", "day", "approved", "p_repay", "repaid"]
    table = database.source(loans[columns].assign(n=range(len(loans)))).table
    sources = context.data_sources
    add = {"postgresql": sources.add_postgres, "sqlite": sources.add_sqlite}.get(
        database.name, sources.add_sql
    )
    source = add("warehouse", connection_string=database.url.replace("mariadb+", "mysql+"))
    query = source.add_query_asset("query", query=f"SELECT * FROM {table} WHERE n < 4000")
    return source.add_table_asset("table", table_name=table), query


def test_a_suite_takes_one_query(assets, loans, statements):
    batch = assets[1].add_batch_definition_whole_table("all").get_batch()
    statements.clear()
    found = outcomes(batch.validate(gx.ExpectationSuite("fairness", expectations())))
    assert found == on_pandas(loans[:4000])
    assert {success for success, _ in found} == {True, False}
    assert len(statements) == 1


def test_row_conditions_and_partitioners(assets, loans, statements):
    day = loans.day.min()
    daily = assets[0].add_batch_definition_daily("daily", column="day")
    batch = daily.get_batch({"year": day.year, "month": day.month, "day": day.day})
    statements.clear()
    suite = gx.ExpectationSuite("fairness", expectations(row_condition=Column("p_repay") > 0.2))
    assert outcomes(batch.validate(suite)) == on_pandas(loans[(loans.day == day) & (loans.p_repay > 0.2)])
    assert (
        len([each for each in statements if "distinct" not in each]) == 1
    )  # GX lists the partitions itself.


@pytest.mark.parametrize("has_the_whole", [True, False])
def test_different_row_conditions_share_the_query(assets, loans, statements, has_the_whole):
    subsets = [
        (Column("repaid") == 1, loans.repaid == 1),
        ((Column("n") < 3000) | Column("repaid").is_null(), (loans.index < 3000) | loans.repaid.isna()),
        (Column("region") == "nowhere", loans.region == "nowhere"),
        *[(None, loans.p_repay < 2)][:has_the_whole],
    ]
    batch = assets[0].add_batch_definition_whole_table("all").get_batch()
    suite = [each for condition, _ in subsets for each in expectations(row_condition=condition)]
    statements.clear()
    found = outcomes(batch.validate(gx.ExpectationSuite("fairness", suite)))
    assert sorted(found) == sorted(
        each for _, is_kept in subsets for each in on_pandas(loans[is_kept.fillna(False)])
    )
    assert len(statements) == 1


def test_a_wrong_row_condition_fails_alone(assets):
    suite = [expectations(row_condition=each)[1] for each in (Column("nothing") > 1, Column("n") > 1)]
    result = (
        assets[0]
        .add_batch_definition_whole_table("all")
        .get_batch()
        .validate(gx.ExpectationSuite("two", suite))
    )
    assert sorted(each.success for each in result.results) == [False, True]


def test_a_checkpoint_with_a_proxy_limit_and_a_mistake(assets, context):
    suite = gx.ExpectationSuite(
        "fairness",
        [
            fx.ExpectTableToSatisfyProxyLimit(group="race", features=["region", "n"], max_auc=0.95),
            fx.ExpectTableToSatisfyIndependence(groups="sex", decision="approved", min_ratio=0.5),
            fx.ExpectTableToSatisfyIndependence(groups="rase", decision="approved", min_ratio=0.5),
            gx.expectations.ExpectTableRowCountToBeBetween(min_value=4000),
        ],
    )
    data = assets[0].add_batch_definition_whole_table("all")
    definition = gx.ValidationDefinition(name="fairness", data=data, suite=context.suites.add(suite))
    checkpoint = gx.Checkpoint(
        name="gate", validation_definitions=[context.validation_definitions.add(definition)]
    )
    result = context.checkpoints.add(checkpoint).run()
    (validation,) = result.run_results.values()
    (failed,) = (each for each in validation.results if not each.success)
    assert "Did you mean 'race'" in str(failed.exception_info)
    assert len(validation.results) == 4
