"""However a table is laid out in files, every route counts what pandas counts."""

from collections import Counter
from urllib.parse import quote

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet as pq
import pytest

import fairspark as fs
from fairspark.spark.session import configured

GROUPS = ["A", "b c", "01", "1", "São Tomé", "x=y", "50%", "a/b", 'say "hi", then', "日本", None]
NAMES = [("g", "seg"), ("the group", "Région"), ("a.b", "x-1")]
FOLDERS = ["", "", "more/", "late [1]/", "é {a,b}/deep/"]
WRITERS = {
    "parquet": lambda rows, path: pq.write_table(pa.table(rows), path, row_group_size=17),
    "orc": lambda rows, path: pyarrow.orc.write_table(pa.table(rows), path),
    "csv": lambda rows, path: rows.to_csv(path, index=False),
    "csv.gz": lambda rows, path: rows.to_csv(path, index=False),
    "jsonl": lambda rows, path: rows.to_json(path, orient="records", lines=True),
    "xlsx": lambda rows, path: rows.to_excel(path, index=False),
}


def random_rows(random, group, segment):
    size = int(random.integers(40, 200))
    rows = pd.DataFrame(
        {
            group: pd.array(random.choice(random.permutation(GROUPS)[:4], size), "string"),
            segment: pd.array(random.choice(["007", "7", "north east", None], size), "string"),
            "s": random.integers(0, 65, size) / 64,
            "y": pd.array(random.integers(0, 2, size), "Int64"),
            "x": random.choice([0.0, 0.7, 1.0, 1.7], size),
            "id": np.arange(size),
        }
    )
    for column in ("s", "y", "x"):
        rows.loc[random.random(size) < 0.1, column] = None
    return rows


def write(random, rows, root, suffix, partitions):
    """Plain folders may lie above, between and below those of the partitions."""
    paths = pd.Series(random.choice(random.choice(FOLDERS, 2), len(rows)))
    for column in partitions:
        values = ["__HIVE_DEFAULT_PARTITION__" if pd.isna(v) else quote(v, safe=" ") for v in rows[column]]
        paths += [f"{quote(column, safe=' ')}={value}/" for value in values]
    paths += random.choice(FOLDERS) + random.choice(["part 0", "p#1+"])
    for path, part in rows.drop(columns=partitions).groupby(paths):
        file = root / f"{path}.{suffix}"
        file.parent.mkdir(parents=True, exist_ok=True)
        WRITERS[suffix](part.reset_index(drop=True), file)
        (file.parent / "_SUCCESS").write_text("")
        (file.parent / "other.crc").write_text("junk")
    (root / "_temporary").mkdir()
    WRITERS[suffix](rows.drop(columns=partitions), root / "_temporary" / f"unfinished.{suffix}")


def by_pandas(rows, group, segment):
    counts, sums = Counter(), Counter()
    for values in rows[[group, segment, "s", "y"]].itertuples(index=False):
        name, part, score, label = (None if pd.isna(value) else value for value in values)
        key = name, part, None if score is None else int(score >= 0.5), label
        counts[key] += 1
        sums[key] += score or 0
    return dict(counts), dict(sums)


def by_fairspark(data, spec, engine=None):
    counts, sums = Counter(), Counter()
    for cell in fs.scan(data, spec, engine=engine).to_arrow().to_pylist():
        key = cell["group"][0] or None, cell["segment"][0] or None, cell["decision"], cell["label"]
        counts[key] += cell["rows"]
        sums[key] += cell["score_sum"]
    return dict(counts), dict(sums)


@pytest.mark.parametrize("seed", range(8))
def test_every_route_gives_the_count_of_pandas(seed, spark, tmp_path):
    random = np.random.default_rng(seed)
    suffix, (group, segment) = list(WRITERS)[seed % len(WRITERS)], NAMES[random.integers(len(NAMES))]
    rows, root = random_rows(random, group, segment), tmp_path / "my data"
    partitions = [[], [segment], [group], [segment, group]][random.integers(4)]
    write(random, rows, root, suffix, partitions)
    rows[["id"]].assign(joined=rows[group]).to_parquet(people := tmp_path / "people.parquet")

    spec = fs.Spec(groups=group, segments=segment, score="s", threshold=0.5, label="y")
    whole, chosen = (by_pandas(each, group, segment) for each in (rows, rows[rows.x.between(0, 1)]))
    where, join = "x BETWEEN 0 AND 1", {"path": people, "on": "id"}
    assert by_fairspark(rows, spec) == whole
    assert by_fairspark(root, spec) == whole
    assert by_fairspark(f"{root}/**/*.{suffix}", spec) == whole
    assert by_fairspark(root, spec, engine="spark") == whole
    assert by_fairspark(fs.Source(path=root, where=where), spec) == chosen
    assert by_fairspark(fs.Source(path=root, join=join), spec.replace(groups="joined")) == whole
    assert by_fairspark(fs.read_spark(fs.Source(path=root)), spec) == whole
    if suffix != "xlsx":
        assert by_fairspark(f"file://{root}", spec) == whole
        # Hadoop's mount table makes a file system that only Spark can list.
        with configured(spark, {f"fs.viewfs.mounttable.lake{seed}.link./top": tmp_path.as_uri()}):
            remote = fs.Source(path=f"viewfs://lake{seed}/top/my data", where=where)
            assert by_fairspark(remote, spec) == chosen
