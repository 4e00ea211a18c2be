"""A backfill and a run each night take the same values for the same things."""

import numpy as np
import pandas as pd
import pytest

import fairspark as fs
from fairspark.pipeline.runner import run
from tests.pipeline.gates import DAYS, config

SPEC = {"groups": ["g"], "decision": "d", "label": "y", "positive_label": "good"}


def gate(folder, store, others, **more):
    rows = [
        pd.DataFrame({"day": day, "g": list("AABB") * 5, "d": np.arange(20) % 2, "y": ["good", other] * 10})
        for day, other in zip(DAYS, others, strict=False)
    ]
    pd.concat(rows).to_parquet(folder / "t.parquet")
    source = {"path": str(folder / "t.parquet"), "period_column": "day"}
    return config(source, **{"spec": SPEC, "output": {"store": str(folder / store)}, **more})


def test_a_night_with_another_negative_is_refused_as_a_backfill_is(tmp_path):
    with pytest.raises(fs.MergeError, match="'bad' in period 2027-01-01 and 'late' in period 2027-01-02"):
        run(gate(tmp_path, "nightly", ["bad", "late"]), DAYS[0]) and run(
            gate(tmp_path, "nightly", ["bad", "late"]), DAYS[1]
        )
    assert list(fs.Store(tmp_path / "nightly").periods("gate").period) == DAYS[:1]
    with pytest.raises(fs.MergeError, match=r"'bad'.* and 'late'"):
        run(gate(tmp_path, "backfill", ["bad", "late"]))
    assert fs.Store(tmp_path / "backfill").periods("gate").empty


def test_a_day_with_only_positives_and_blanks_adds_to_its_window(tmp_path):
    others = ["bad", None, "bad"]
    at_once = run(gate(tmp_path, "backfill", others, window=2))
    for day in DAYS[:3]:
        last = run(gate(tmp_path, "nightly", others, window=2), day)
    assert (last.tally, last.tally.negatives) == (at_once.tally, {"label": "bad"})
    pd.testing.assert_frame_equal(*(fs.Store(tmp_path / s).history("gate") for s in ("backfill", "nightly")))


def test_yes_or_blank_does_not_take_up_a_name(tmp_path):
    with pytest.raises(fs.InputError, match="no value that counts as 0"):
        run(gate(tmp_path, "store", [None, None]))
    mended = run(gate(tmp_path, "store", [None, None], spec=SPEC | {"negative_label": [None]}))
    assert set(mended.rates().query("measure == 'base_rate'").estimate) == {0.5}
