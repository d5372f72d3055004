"""Prints a Delta table as the deltalake package reads it: its columns, then a row a line."""

import json
import os
import sys

from deltalake import DeltaTable


def spell(value: object) -> str | None:
    if value is None:
        return None
    return value.hex() if isinstance(value, bytes) else str(value)


version = int(sys.argv[2]) if len(sys.argv) > 2 else None
rows = DeltaTable(sys.argv[1], version=version).to_pyarrow_table()
print(json.dumps(rows.column_names))
for row in rows.to_pylist():
    print(json.dumps([spell(value) for value in row.values()]))
sys.stdout.flush()
# The package's threads can abort an interpreter that is shutting down.
os._exit(0)
