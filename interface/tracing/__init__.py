"""Execution traces: records the steps of a run, and renders them as an HTML page that replays them."""
