"""Delta and Iceberg tables and Arrow datasets, without Java."""

import json
import shutil
from datetime import date
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from deltalake import DeltaTable, write_deltalake
from pyarrow import dataset
from pyiceberg.transforms import DayTransform, IdentityTransform
from pyiceberg.types import DoubleType, StringType

import fairspark as fs
from fairspark import extras
from fairspark.model.plan import ScanPlan
from fairspark.sources.opening import open_source
from tests.pipeline.gates import DAYS, SPEC, config, direct, exit_code
from tests.warehouse.lakes import ROWS, TABLE, iceberg_catalog


@pytest.fixture(autouse=True)
def no_java(monkeypatch):
    monkeypatch.setenv("PATH", "")


@pytest.fixture
def iceberg(tmp_path):
    table = iceberg_catalog(tmp_path).create_table("lending.decisions", ROWS.schema)
    table.append(ROWS)
    return table


def is_plain(data):
    return bool(open_source(data, ScanPlan.of(SPEC).inputs).rows.files)


def test_delta_gives_its_live_rows_and_old_versions(tmp_path):
    write_deltalake(tmp_path, ROWS, partition_by=["race", "day"])
    DeltaTable(tmp_path).delete("id < 300")
    write_deltalake(tmp_path, ROWS.filter(pc.field("id") >= 1700), mode="overwrite", predicate="id >= 1000")
    live = TABLE.query("300 <= id < 1000 or id >= 1700")
    for data in (
        tmp_path,
        f"{tmp_path}/",
        f"file://{tmp_path}",
        DeltaTable(tmp_path),
        fs.Source(path=tmp_path, format="delta"),
    ):
        audit = fs.audit(data, SPEC)
        assert (audit.tally.coarse(), audit.about["version"]) == (direct(live), "2")
        assert is_plain(data)
    assert fs.scan(fs.Source(path=tmp_path, version=0), SPEC) == direct(TABLE)
    assert fs.audit(DeltaTable(tmp_path, version=1), SPEC).about["version"] == "1"
    assert fs.scan(DeltaTable(tmp_path).to_pyarrow_dataset(), SPEC) == direct(live)
    with pytest.raises(fs.InputError, match="is a Delta table"):
        fs.scan(dataset.dataset(tmp_path, partitioning="hive"), SPEC)
    with pytest.raises(fs.InputError, match=r"no version 3. Its last is 2"):
        fs.scan(fs.Source(path=tmp_path, version=3), SPEC)


def test_a_vacuumed_version_is_refused(tmp_path):
    write_deltalake(tmp_path, ROWS)
    write_deltalake(tmp_path, ROWS[:10], mode="overwrite")
    DeltaTable(tmp_path).vacuum(0, dry_run=False, enforce_retention_duration=False)
    with pytest.raises(fs.InputError, match="Cannot read"):
        fs.scan(fs.Source(path=tmp_path, version=0), SPEC)


def test_odd_partitions_of_delta(tmp_path):
    rows = pa.table(
        {
            "g": ["a b", "é/%41=", None, "01", "1"],
            "n": [1, None, 3, 4, 5],
            "d": [True, False, None, True, True],
        }
    )
    write_deltalake(folder := tmp_path / "a table, é", rows, partition_by=["g", "d"])
    for fields in ({"groups": "g", "decision": "d"}, {"groups": "n", "score": "n"}):
        assert fs.scan(folder, **fields) == fs.scan(rows, **fields)


def test_a_column_added_to_delta_is_null_in_older_rows(tmp_path):
    write_deltalake(tmp_path, ROWS[:900].drop_columns("y"))
    write_deltalake(tmp_path, ROWS[900:], mode="append", schema_mode="merge")
    assert not is_plain(tmp_path)
    assert fs.scan(tmp_path, SPEC) == direct(TABLE.assign(y=TABLE.y.where(TABLE.id >= 900)))


def test_iceberg_gives_its_live_rows_and_old_snapshots(iceberg):
    first = iceberg.current_snapshot().snapshot_id
    iceberg.delete("id < 300")
    with iceberg.update_spec() as spec:
        spec.add_field("day", IdentityTransform())
    iceberg.overwrite(ROWS.filter(pc.field("id") >= 1700), "id >= 1000")
    live = TABLE.query("300 <= id < 1000 or id >= 1700")
    for data in (
        iceberg,
        iceberg.location(),
        iceberg.location().removeprefix("file://"),
        iceberg.metadata_location,
    ):
        audit = fs.audit(data, SPEC)
        assert audit.tally.coarse() == direct(live)
        assert audit.about["version"] == str(iceberg.current_snapshot().snapshot_id)
        assert is_plain(data)
    assert fs.scan(fs.Source(path=iceberg.location(), version=first), SPEC) == direct(TABLE)
    dated = config({"path": iceberg.location(), "period_column": "day"})
    assert fs.run(dated, DAYS[1]).tally.coarse() == direct(live[live.day == date(2027, 1, 2)])
    with pytest.raises(fs.InputError, match=f"no snapshot 7.*{first}"):
        fs.scan(fs.Source(path=iceberg.location(), version=7), SPEC)


def test_icebergs_columns_are_known_by_id(iceberg):
    for old, new in (("race", "spare"), ("sex", "race"), ("spare", "sex")):
        with iceberg.update_schema() as schema:
            schema.rename_column(old, new)
    assert fs.scan(iceberg.location(), SPEC) == direct(TABLE.assign(race=TABLE.sex, sex=TABLE.race))
    again = fs.Source(path=iceberg.location(), version=iceberg.current_snapshot().snapshot_id)
    with pytest.raises(fs.InputError, match="has named two different columns"):
        fs.scan(again, SPEC)
    with iceberg.update_schema() as schema:
        schema.rename_column("y", "repaid")
    assert (
        fs.scan(again, groups="day", decision="y").rows
        == fs.scan(again, groups="day", decision="repaid").rows
    )
    with iceberg.update_schema() as schema:
        schema.delete_column("race")
    with iceberg.update_schema() as schema:
        schema.add_column("race", StringType())
    assert fs.scan(iceberg, groups="race", score="s").groups == [(0, (None,))]


def test_a_widened_score_is_compared_as_a_double(tmp_path):
    rows = pa.table({"g": ["a"], "s": pa.array([0.7], pa.float32())})
    table = iceberg_catalog(tmp_path).create_table("lending.scores", rows.schema)
    table.append(rows)
    assert fs.scan(table, groups="g", score="s", threshold=0.7).cells["decision"].tolist() == [1]
    with table.update_schema() as schema:
        schema.update_column("s", DoubleType())
    assert fs.scan(table, groups="g", score="s", threshold=0.7).cells["decision"].tolist() == [0]


@pytest.mark.parametrize("rival", ["a lost commit", "an earlier table"])
def test_a_folder_that_only_its_catalog_can_tell_is_refused(iceberg, tmp_path, rival):
    current = Path(iceberg.metadata_location.removeprefix("file://"))
    if rival == "a lost commit":
        shutil.copy(current, current.with_name("00001-lost.metadata.json"))
    else:
        iceberg.append(ROWS)
        iceberg.catalog.drop_table("lending.decisions")
        iceberg.catalog.create_table("lending.decisions", ROWS.schema).append(ROWS[:5])
    with pytest.raises(fs.InputError, match="only its catalog knows"):
        fs.scan(iceberg.location(), SPEC)
    assert fs.scan(current, SPEC) == direct(TABLE)


@pytest.mark.parametrize("kind", ["dates", "text", "instants"])
@pytest.mark.parametrize("format", ["delta", "evolved delta", "iceberg"])
def test_a_night_opens_no_file_of_another(format, kind, tmp_path):
    days = pd.to_datetime(TABLE.day).where(TABLE.id >= 5)
    late = (
        (days + pd.Timedelta(hours=23))
        .dt.tz_localize("America/New_York")
        .dt.tz_convert("UTC")
        .dt.as_unit("us")
    )
    values = {
        "dates": days.dt.date.where(days.notna(), None),
        "text": days.dt.strftime("%F"),
        "instants": late,
    }[kind]
    values = pa.array(values, pa.string() if kind == "text" else None, from_pandas=True)
    rows, path = ROWS.drop_columns("day").append_column("day", values), tmp_path / "lake"
    if format == "iceberg":
        table = iceberg_catalog(tmp_path).create_table(
            "lending.decisions", rows.schema, location=f"file://{path}"
        )
        with table.update_spec() as spec:
            spec.add_field("day", DayTransform() if kind == "instants" else IdentityTransform())
        table.append(rows)
    else:
        partitions = None if kind == "instants" else ["day"]
        for day, own in TABLE.groupby(days, dropna=False):
            part = rows.take(own.index.to_numpy())
            is_older = format == "evolved delta" and pd.isna(day)
            write_deltalake(
                path,
                part.drop_columns("y") if is_older else part,
                mode="append",
                partition_by=partitions,
                schema_mode="merge",
            )
    last = TABLE.id[days == DAYS[-1]].iloc[0]
    (other,) = (
        file
        for file in path.rglob("*.parquet")
        if last in pd.read_parquet(file, columns=["id"]).id.to_numpy()
    )
    other.write_text("spoilt")
    source = {"path": path, "period_column": "day", "time_zone": "America/New_York"}
    audit = fs.run(config(source, output={"store": tmp_path / "store"}), DAYS[1])
    assert audit.tally == direct(TABLE[days == DAYS[1]])
    assert audit.about["rows with no period, left out"] == "5"
    assert json.loads(fs.Store(tmp_path / "store").periods("gate").versions[0]) == {
        "version": audit.about["version"]
    }


def test_an_empty_table_is_inconclusive(tmp_path):
    write_deltalake(tmp_path / "delta", ROWS[:0])
    for data in (
        tmp_path / "delta",
        iceberg_catalog(tmp_path).create_table("lending.none", ROWS.schema).location(),
    ):
        for engine in ("arrow", "spark"):
            assert (
                fs.audit(data, SPEC, fs.Independence(min_ratio=0.8), engine=engine).status == "inconclusive"
            )


def test_proxies_and_the_command_line(iceberg, capsys):
    terms = {"group": "sex", "features": ["s", "race"]}
    assert fs.proxies(iceberg, **terms).features().equals(fs.proxies(ROWS, **terms).features())
    version = iceberg.current_snapshot().snapshot_id
    iceberg.delete("id < 300")
    assert (
        exit_code("audit", iceberg.location(), "--version", version, "--group", "sex", "--decision", "y") == 0
    )
    assert f"version {version}: 1,800 rows" in " ".join(capsys.readouterr().out.split())


def test_mistakes(iceberg, tmp_path, monkeypatch):
    TABLE.to_parquet(tmp_path / "plain.parquet")
    with pytest.raises(fs.ConfigError, match="needs a Delta or an Iceberg table"):
        fs.scan(fs.Source(path=tmp_path / "plain.parquet", version=1), SPEC)
    with pytest.raises(fs.InputError, match="Give the table's own folder"):
        fs.scan(f"{iceberg.location()}/data".removeprefix("file://"), SPEC)
    with pytest.raises(fs.InputError, match="Did you mean 'race'"):
        fs.scan(iceberg, groups="rase", decision="y")
    monkeypatch.setitem(extras._OLDEST, "pyiceberg", (99, 0))
    with pytest.raises(fs.ConfigError, match=r'pip install "pyiceberg>=99.0"'):
        fs.scan(iceberg.location(), SPEC)


def test_an_arrow_dataset_keeps_its_filter_and_partitions(tmp_path):
    dataset.write_dataset(ROWS, tmp_path, format="parquet", partitioning=["race"], partitioning_flavor="hive")
    rows = dataset.dataset(tmp_path, partitioning="hive")
    assert fs.scan(rows.filter(pc.field("id") < 500), SPEC) == direct(TABLE[:500])
    assert fs.scan(dataset.dataset(ROWS), SPEC) == direct(TABLE)
