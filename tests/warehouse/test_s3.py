"""Sources, stores and reports at s3:// addresses, on a real server and without Java."""

import gzip
import io
import json
import os
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from unittest.mock import patch

import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake

import fairspark as fs
from fairspark.sources import s3
from fairspark.store import pruning
from tests.pipeline.gates import DAYS, SPEC, STRICT, config, config_file, daily_table, direct, exit_code
from tests.servers import PASSWORD, free_port
from tests.warehouse.buckets import bucket_on_a_server
from tests.warehouse.lakes import ROWS, TABLE, iceberg_catalog


@pytest.fixture(autouse=True)
def no_java(monkeypatch):
    monkeypatch.setenv("PATH", "")


def put(address, write):
    write(content := io.BytesIO())
    s3.write_object(address, content.getvalue())


def get(address):
    with s3.open_bytes(address) as stream:
        return stream.read().decode()


def test_every_format_means_what_it_does_on_disk(bucket, tmp_path):
    rows = TABLE.assign(s=TABLE.s.clip(upper=1).round(6))
    writers = {
        "a.parquet": rows.to_parquet,
        "no suffix": rows.to_parquet,
        "a.orc": lambda file: pa.orc.write_table(pa.table(rows), file),
        "a.csv.gz": lambda file: file.write(gzip.compress(rows.to_csv(sep=";", decimal=",").encode())),
        "a.jsonl": lambda file: rows.drop(columns="day").to_json(file, orient="records", lines=True),
        "a.xlsx": rows.to_excel,
    }
    for name, write in writers.items():
        put(f"{bucket}/formats/{name}", write)
        with open(tmp_path / name, "wb") as file:
            write(file)
        tally = fs.scan(f"{bucket}/formats/{name}", SPEC)
        assert (tally, tally.rows) == (fs.scan(tmp_path / name, SPEC), len(rows)), name
    assert fs.scan(f"{bucket}/form*/a.{{pq,parquet}}", SPEC) == direct(rows)


def test_a_listing_of_over_1000_files(bucket):
    def write(number):
        own = ROWS.slice(number, 1)
        address = f"{bucket}/many/day={own['day'][0]}/part-{number}.parquet"
        put(address, lambda file: pq.write_table(own.drop_columns("day"), file))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, range(1050)))
    for marker in ("many", "many/_SUCCESS", f"many/day={DAYS[0]}_$folder$"):
        s3.write_object(f"{bucket}/{marker}", b"")
    put(f"{bucket}/many-more/a.parquet", TABLE.to_parquet)
    assert fs.scan(f"{bucket}/many", SPEC) == direct(TABLE[:1050])
    night = fs.run(config({"path": f"{bucket}/many/", "period_column": "day"}), DAYS[0])
    assert night.tally.coarse() == direct(daily_table()[:1050], DAYS[:1])


def test_lake_tables(bucket, tmp_path):
    options = {"AWS_ALLOW_HTTP": "true"}
    write_deltalake(f"{bucket}/lakes/delta", ROWS, partition_by=["day"], storage_options=options)
    delta = DeltaTable(f"{bucket}/lakes/delta", storage_options=options)
    delta.delete("id < 300")
    names = ("endpoint", "region", "access-key-id", "secret-access-key", "session-token")
    properties = s3.S3Settings.now().named(*(f"s3.{name}" for name in names))
    iceberg = iceberg_catalog(tmp_path, f"{bucket}/lakes", **properties).create_table(
        "lending.t", ROWS.schema
    )
    iceberg.append(ROWS)
    iceberg.delete("id < 300")
    for data in (f"{bucket}/lakes/delta", delta, iceberg.location(), iceberg):
        assert fs.scan(data, SPEC) == direct(TABLE[300:])
    for path in ("lakes", f"lakes/delta/day={DAYS[0]}", "lakes/delta/*/*.parquet", "lakes/lending/t/data"):
        with pytest.raises(fs.InputError, match="Give the table's own folder"):
            fs.scan(f"{bucket}/{path}", SPEC)


def test_a_gate_that_lives_on_s3(bucket, tmp_path):
    put(f"{bucket}/gate/rows.parquet", TABLE.to_parquet)
    output = {
        "store": f"{bucket}/store",
        "html": f"{bucket}/reports/{{period}}.html",
        "json": f"{bucket}/last.json",
    }
    gate = config_file(
        tmp_path, {"path": f"{bucket}/gate", "period_column": "day"}, window=3, output=output, checks=STRICT
    )
    assert exit_code("run", gate, "--start", DAYS[0], "--end", DAYS[2]) == 3
    assert exit_code("run", gate, "--period", DAYS[2]) == 3
    assert fs.Store(f"{bucket}/store").load("gate") == direct(daily_table(), DAYS[:3])
    assert len(s3.objects_in(f"{bucket}/store/tallies")) == 3
    assert "<svg" in get(f"{bucket}/reports/{DAYS[2]}.html")
    with s3.open_bytes(f"{bucket}/reports/{DAYS[2]}.html") as page:
        assert page.metadata()["Content-Type"].startswith(b"text/html")
    assert json.loads(get(f"{bucket}/last.json"))["status"] == "fail"
    terms = [
        "--group",
        "sex",
        "--score",
        "s",
        "--label",
        "y",
        "--false-positive-cost",
        1,
        "--false-negative-cost",
        1,
    ]
    assert (
        exit_code(
            "thresholds", f"{bucket}/gate", *terms, "--criterion", "single", "--policy", f"{bucket}/rule.json"
        )
        == 0
    )
    assert fs.Policy.from_json(f"{bucket}/rule.json").criterion == "single"


def test_places_that_must_not_be_written_to(bucket):
    put(f"{bucket}/safe/rows.parquet", TABLE.to_parquet)
    s3.write_object(f"{bucket}/people.json", b'{"id": 1}')
    for output, cause in (
        ({"json": f"{bucket}/safe/out.json"}, "where the data is read from"),
        ({"store": f"{bucket}/safe/store"}, "where the data is read from"),
        ({"json": f"{bucket}/people.json"}, "may be data"),
        ({"json": f"{bucket}/x", "html": f"{bucket}/x"}, "another output"),
        ({"html": "s3://no-such-bucket/a.html"}, "no bucket"),
        ({"store": "s3://no-such-bucket/store"}, "no bucket"),
    ):
        with pytest.raises(fs.ConfigError, match=cause):
            fs.run(config({"path": f"{bucket}/safe", "period_column": "day"}, output=output))


def test_mistakes(bucket):
    with pytest.raises(fs.InputError, match="No file or folder matches"):
        fs.scan(f"{bucket}/nothing", SPEC)
    with pytest.raises(fs.ConfigError, match="AWS_ENDPOINT_URL") as refusal:
        fs.scan(f"s3://key:{PASSWORD}@lake/rows", SPEC)
    assert PASSWORD not in str(refusal.value)
    with patch.dict(os.environ, AWS_ENDPOINT_URL=f"http://127.0.0.1:{free_port()}"):
        with pytest.raises(fs.InputError, match="Cannot read s3://lake/rows"):
            fs.scan(f"{bucket}/rows", SPEC)
        with pytest.raises(fs.InputError, match="cannot read the store"):
            fs.Store(f"{bucket}/store").periods("gate")


@pytest.mark.parametrize("writes", [0, 1, 2])
def test_a_server_that_stops_during_a_save_changes_nothing(writes, monkeypatch):
    """It keeps its objects in memory, so they are copied to the server that takes its place."""
    old, new = direct(TABLE[:100]), direct(TABLE[100:])
    with bucket_on_a_server() as (server, bucket):
        store, write, kept = fs.Store(f"{bucket}/store"), s3.write_object, {}
        store.save("gate", old, period=DAYS[0])
        left = iter(range(writes))

        def stop_in_time(address, content):
            if next(left, None) is None:
                kept.update({each: s3.open_bytes(each).read() for each in s3.objects_in(bucket)})
                server.kill()
                server.wait()
            write(address, content)

        with (
            patch.object(s3, "write_object", stop_in_time),
            pytest.raises(fs.ConfigError, match="cannot write to the store"),
        ):
            store.save("gate", new, period=DAYS[0])
    with bucket_on_a_server() as (_, bucket):
        for address, content in kept.items():
            write(address, content)
        assert fs.Store(f"{bucket}/store").load("gate") == old
        fs.Store(f"{bucket}/store").save("gate", new, period=DAYS[0])
        assert fs.Store(f"{bucket}/store").load("gate") == new
        monkeypatch.setattr(pruning, "_LONGEST_SAVE", timedelta(0))
        fs.Store(f"{bucket}/store").prune("gate")
        assert len(s3.objects_in(f"{bucket}/store/tallies")) == 1
