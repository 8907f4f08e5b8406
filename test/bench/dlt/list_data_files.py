"""Prints an Iceberg table's live data files and its number of snapshots: list_data_files.py TABLE_FOLDER"""

import json
import sys
from pathlib import Path

from pyiceberg.table import StaticTable

table = StaticTable.from_metadata(str(max(Path(sys.argv[1]).glob("metadata/*.metadata.json"))))
files = [task.file.file_path for task in table.scan().plan_files()]
print(json.dumps({"files": files, "commits": len(table.snapshots())}))
