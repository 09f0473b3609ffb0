"""Check a directory of public graph files against its manifests: `python check_shared_graphs.py DIRECTORY`.

Each `manifest.tsv` gives a file's vertices and edges, or `error`, and may give its format and triangles.
The edges are counted without direction.
"""

import csv
import sys
from pathlib import Path

import spacebound
from spacebound.inputs.graphs import load
from spacebound.machine.errors import SpaceboundError


def find_mismatches(path: Path, expected: dict[str, str]) -> list[str]:
    if not path.is_file():
        return ["the file is missing"]
    try:
        graph = load(path, directed=False)
    except SpaceboundError as error:
        if expected["vertices"] == "error" and f"{path.name}, line " in str(error):
            return []
        return [f"refused: {error}"]
    actual = {"vertices": graph.n, "edges": graph.edges, "format": graph.format}
    if "triangles" in expected:
        (actual["triangles"],) = spacebound.run("classic/triangles", path).output
    return [
        f"{column} {value}, expected {expected[column]}"
        for column, value in actual.items()
        if column in expected and str(value) != expected[column]
    ]


def main(directory: Path) -> int:
    checked_count = failed_count = 0
    for manifest in (directory / "manifest.tsv", directory / "traps" / "manifest.tsv"):
        with manifest.open(encoding="utf-8", newline="") as manifest_file:
            for row in csv.DictReader(manifest_file, delimiter="\t", quoting=csv.QUOTE_NONE):
                mismatches = find_mismatches(manifest.parent / row["file"], row)
                checked_count, failed_count = checked_count + 1, failed_count + bool(mismatches)
                for mismatch in mismatches:
                    print(f"{row['file']}: {mismatch}")
    print(f"{checked_count - failed_count} of {checked_count} graph files match their manifest")
    return 1 if failed_count or not checked_count else 0


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    sys.exit(main(Path(sys.argv[1])))
