import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from etlmgmt_spark.warehouse.lookup import Lookup

KEYS = sorted(["", "", "", "a", "b", "b", "B", "é", "z" * 5000, "\uffff", "😀"])


@pytest.mark.parametrize("write_statistics", [True, False])
def test_every_row_of_a_key_is_found_in_files_that_overlap(tmp_path, write_statistics):
    files = [tmp_path / "even", tmp_path / "odd", tmp_path / "empty"]
    rows = pa.table({"n": range(len(KEYS)), "key": KEYS})
    for file, own in zip(files, (rows[::2], rows[1::2], rows[:0]), strict=True):
        pq.write_table(own, file, row_group_size=2, write_statistics=write_statistics)
    lookup = Lookup(files, "key", ["n"])
    for key in (*KEYS, "absent"):
        assert sorted(lookup.rows(key)) == [(n,) for n, own in enumerate(KEYS) if own == key]
