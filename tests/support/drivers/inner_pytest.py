"""Run pytest on a directory, as a user who has installed spacebound would."""

import re
import subprocess
import sys


def run_pytest(directory):
    """Return a map from each test's name to PASSED, FAILED or ERROR, and pytest's stdout."""
    command = [sys.executable, "-m", "pytest", "-v", "--strict-markers", "--strict-config", "--tb=short"]
    stdout = subprocess.run(command, cwd=directory, capture_output=True, text=True, check=False).stdout
    return dict(re.findall(r"^\S+::(\S+) (PASSED|FAILED|ERROR)", stdout, re.MULTILINE)), stdout
