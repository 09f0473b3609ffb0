"""Check a directory of public JFLAP files against its manifest: `python check_shared_machines.py DIRECTORY`.

Each row of `manifest.tsv` gives a file, a word, the verdict and the moves.
"""

import csv
import itertools
import sys
from collections.abc import Iterator
from pathlib import Path

import spacebound


def check_manifest_rows(directory: Path) -> Iterator[tuple[str, bool]]:
    with (directory / "manifest.tsv").open(encoding="utf-8", newline="") as manifest_file:
        for row in csv.DictReader(manifest_file, delimiter="\t", quoting=csv.QUOTE_NONE):
            result = spacebound.run(directory / row["file"], spacebound.word(row["word"]))
            actual = (str(result.accepted).lower(), str(result.steps))
            yield f"{row['file']} on {row['word']}", actual == (row["accepted"], row["moves"])


def check_substring_machine(machine_path: Path) -> Iterator[tuple[str, bool]]:
    """Check a nondeterministic machine that accepts if the word on tape 1 is a substring of the word on tape 2."""
    words = ["".join(symbols) for length in range(5) for symbols in itertools.product("ab", repeat=length)]
    for pattern, text in itertools.product(words, repeat=2):
        result = spacebound.run(machine_path, spacebound.word(pattern), {"tape2": text})
        yield f"{machine_path.name} on {pattern} and {text}", result.accepted == (pattern in text)


def reaches_step_limit(machine_path: Path) -> bool:
    try:
        spacebound.run(machine_path, "word:")
    except spacebound.TrapError as error:
        return error.result.trap.kind == "steps"
    return False


def main(directory: Path) -> int:
    checks = [*check_manifest_rows(directory), *check_substring_machine(directory / "ex9-2tape-substring.jff")]
    checks.append(("ex9-infinite.jff", reaches_step_limit(directory / "ex9-infinite.jff")))
    failed_names = [name for name, passed in checks if not passed]
    for name in failed_names:
        print(f"{name}: not as expected")
    print(f"{len(checks) - len(failed_names)} of {len(checks)} runs of JFLAP files are as expected")
    return 1 if failed_names else 0


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    sys.exit(main(Path(sys.argv[1])))
