"""Column types that only one kind of frame has."""

import pandas as pd
import pyarrow as pa
import pytest

import fairspark as fs
from tests.tables import rates_of
from tests.test_values import DECIDED, SCORED, UNDEFINED


def test_spark_ml_vectors_dense_sparse_and_null(spark, tmp_path):
    from pyspark.ml.linalg import Vectors

    vectors = [Vectors.dense(0.2, 0.8), Vectors.sparse(2, {1: 1.0}), Vectors.sparse(2, {0: 1.0}), None]
    frame = spark.createDataFrame(list(zip("ABCD", vectors, strict=True)), ["g", "probability"])
    frame.write.parquet(str(tmp_path / "scored"))
    for table in (frame, tmp_path / "scored"):
        result = fs.audit(table, groups="g", score="probability", threshold=0.5)
        assert rates_of(result) == {"A": 1, "B": 1, "C": 0, "D": UNDEFINED}


def test_padded_char_columns(spark):
    frame = spark.sql(
        "SELECT rpad(g, 6) AS g, rpad(d, 4) AS d FROM VALUES ('F', 'yes'), ('M', 'no') AS t(g, d)"
    )
    assert rates_of(fs.audit(frame, **DECIDED)) == {"F": 1, "M": 0}


def test_pandas_types_and_polars():
    import polars as pl

    plain = {"g": ["A", "A", "B", None], "s": [0.9, 0.1, None, 0.6], "y": [True, False, None, True]}
    expected = fs.scan(pa.table(plain), **SCORED)
    frame = pd.DataFrame(plain).assign(unused=[object(), 1, "x", {}])
    unused_category = pd.CategoricalDtype(["Z", "B", "A"])
    for table in (
        frame,
        frame.astype({"g": unused_category, "s": "Float64", "y": "boolean"}),
        frame.astype({"g": "string", "s": "double[pyarrow]"}).set_axis([7, 7, 3, 1]),
        frame.assign(y=[1, "no", None, True], s=[0.9, "0.1", "n/a", 0.6]),
        pl.DataFrame(plain),
        pl.DataFrame(plain).with_columns(pl.col("g").cast(pl.Categorical)),
        pa.table(plain).to_reader(),
    ):
        assert fs.scan(table, **SCORED) == expected
    with pytest.raises(fs.InputError, match="cannot read a list"):
        fs.scan([1], **SCORED)
