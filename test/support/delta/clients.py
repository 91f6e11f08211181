"""The official Delta clients, for python.ts: each line of input calls a function, and each line of output answers."""

import collections
import json
import os
import sys
import traceback

import delta_sharing
import pandas
import pyarrow
import pyarrow.compute
import pyarrow.dataset
from deltalake import DeltaTable, QueryBuilder, write_deltalake


def opened(table, version=None):
    return DeltaTable(table["uri"], version=version, storage_options=table["options"])


def as_text(data):
    """Rows without Freshet's own columns, each as `a,b,c`, sorted. NULL is empty."""
    names = [name for name in data.column_names if not name.startswith("_freshet_")]
    return sorted(",".join("" if row[name] is None else str(row[name]) for name in names) for row in data.to_pylist())


def sql(table, query):
    """Through DataFusion, which skips files by their statistics. The table is `t`."""
    return as_text(pyarrow.table(QueryBuilder().register("t", opened(table)).execute(query).read_all()))


def read(table, version=None):
    """Through pyarrow."""
    delta = opened(table, version)
    fields = json.loads(delta.schema().to_json())["fields"]
    return {
        "version": delta.version(),
        "transaction": delta.transaction_version("freshet"),
        "types": {field["name"]: field["type"] for field in fields if not field["name"].startswith("_freshet_")},
        "rows": as_text(delta.to_pyarrow_table()),
    }


def read_folder(path, format):
    """An unload, as one pyarrow dataset."""
    return as_text(pyarrow.dataset.dataset(path, format=format).to_table())


def where(table, column, texts):
    """For each text, the rows in which the column equals it, as pyarrow finds them after skipping files."""
    delta = opened(table)
    kind = delta.to_pyarrow_dataset().schema.field(column).type
    values = [pyarrow.scalar(text).cast(kind) for text in texts]
    return [as_text(delta.to_pyarrow_table(columns=["id"], filters=[(column, "=", value)])) for value in values]


def nulls(table):
    """For each column, how many rows pyarrow finds in which it is NULL, after skipping files."""
    data = opened(table).to_pyarrow_dataset()
    names = [name for name in data.schema.names if not name.startswith("_freshet_")]
    return [data.to_table(filter=pyarrow.compute.field(name).is_null()).num_rows for name in names]


def write(table, columns, **options):
    write_deltalake(table["uri"], pyarrow.table(columns), storage_options=table["options"], **options)


def optimize(table):
    delta = opened(table)
    delta.optimize.compact()
    delta.create_checkpoint()


def shared_tables(profile):
    """As the client finds them by walking shares and schemas, and by asking for all."""
    client = delta_sharing.SharingClient(profile)
    schemas = [schema for share in client.list_shares() for schema in client.list_schemas(share)]
    walked = [table for schema in schemas for table in client.list_tables(schema)]
    return [[f"{one.share}.{one.schema}.{one.name}" for one in tables] for tables in (walked, client.list_all_tables())]


def load_shared(profile, table, **options):
    """The frame's size and types, the sum of each column of integers, and its first row by the first column."""
    frame = delta_sharing.load_as_pandas(f"{profile}#{table}", **options)
    frame = frame[[name for name in frame.columns if not name.startswith("_freshet_")]]
    first = frame.sort_values(frame.columns[0]).head(1)
    return {
        "rows": len(frame),
        "types": {name: str(kind) for name, kind in frame.dtypes.items()},
        "sums": {name: int(column.sum()) for name, column in frame.select_dtypes("integer").items()},
        "first": [str(value) for row in first.itertuples(index=False) for value in row],
    }


def records(frame):
    """Each row as JSON, without its NULLs. pandas makes floats of the integers in a column that has a NULL."""
    def text(value):
        return str(int(value) if isinstance(value, float) and value.is_integer() else value)

    rows = frame.to_dict("records")
    return [json.dumps({name: text(one) for name, one in sorted(row.items()) if not pandas.isna(one)}) for row in rows]


def replay_shared(profile, table, **options):
    """The changes as `version type id`, the rows that they add up to, and the live rows. Rows have every column."""
    url = f"{profile}#{table}"
    frame = delta_sharing.load_table_changes_as_pandas(url, **options)
    own = frame.drop(columns=["_change_type", "_commit_version", "_commit_timestamp"])
    rows = collections.Counter()
    for kind, row in zip(frame["_change_type"], records(own)):
        rows[row] += 1 if kind in ("insert", "update_postimage") else -1
    return {
        "changes": sorted(f"{v} {kind} {id}" for v, kind, id in frame[["_commit_version", "_change_type", "id"]].values),
        "times": sorted({int(time) for time in frame["_commit_timestamp"]}),
        "replayed": sorted(rows.elements()),
        "unmatched": sorted(-rows),
        "live": sorted(records(delta_sharing.load_as_pandas(url))),
    }


for line in sys.stdin:
    request = json.loads(line)
    try:
        answer = {"result": globals()[request["name"]](**request["args"])}
    except Exception:
        answer = {"error": traceback.format_exc()}
    print(json.dumps(answer), flush=True)

# deltalake can abort while Python shuts down.
os._exit(0)
