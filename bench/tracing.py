"""Measure the time for `state` to reach a late step, and the size and latency of a trace page of 100,000 steps.

Run `python bench/tracing.py`, with the `test` extra and Chromium. Commands are timed whole, in CPU seconds. The page
is timed by Chromium's metric of its main thread's CPU time, which includes layout.
"""

import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

RUN_ARGUMENTS = ["clique/recover", "planted:n=16384,k=8192,seed=1", "-p", "k=8192"]
REPETITION_COUNT = 5
KEY_PRESS_COUNT = 100


def time_command(*arguments):
    def get_child_cpu_seconds():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    start_seconds = get_child_cpu_seconds()
    subprocess.run([sys.executable, "-m", "spacebound", *arguments], check=True, capture_output=True)
    return get_child_cpu_seconds() - start_seconds


def measure_state_command():
    commands = {"run --no-verify": ["run", *RUN_ARGUMENTS, "--no-verify"]}
    commands |= {f"state at {step}": ["state", *RUN_ARGUMENTS, "--at-step", step] for step in ("10**18", "10**19")}
    repetitions = [[time_command(*arguments) for arguments in commands.values()] for _ in range(REPETITION_COUNT)]
    medians = [statistics.median(column) for column in zip(*repetitions, strict=True)]
    for name, median in zip(commands, medians, strict=True):
        print(f"{name:<22} {median:.2f} s, {median / medians[0]:.2f} of the run")


def measure_trace_page(path):
    cpu_seconds = time_command("trace", *RUN_ARGUMENTS, "--from-step", "10**18", "-o", path)
    print(f"{'trace':<22} {cpu_seconds:.2f} s, {path.stat().st_size / 1e6:.2f} MB")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        session = page.context.new_cdp_session(page)
        session.send("Performance.enable", {"timeDomain": "threadTicks"})

        def get_task_milliseconds():
            page.evaluate("new Promise(requestAnimationFrame)")
            metrics = session.send("Performance.getMetrics")["metrics"]
            return 1000 * next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration")

        start_time = time.perf_counter()
        page.goto(path.as_uri())
        print(
            f"{'opening':<22} {get_task_milliseconds():.0f} ms ({time.perf_counter() - start_time:.2f} s on the clock)"
        )

        def step_forward(_):
            page.keyboard.press("ArrowDown")

        def jump_across_trace(index):
            page.fill("#step", "10**18" if index % 2 else "10**18 + 10**5")
            page.keyboard.press("Enter")

        for name, action in {"a step": step_forward, "across all the steps": jump_across_trace}.items():
            start_milliseconds = get_task_milliseconds()
            for index in range(KEY_PRESS_COUNT):
                action(index)
            print(f"{name:<22} {(get_task_milliseconds() - start_milliseconds) / KEY_PRESS_COUNT:.1f} ms")


if __name__ == "__main__":
    measure_state_command()
    with tempfile.TemporaryDirectory() as output_directory:
        measure_trace_page(Path(output_directory) / "trace.html")
