"""Settings of the test processes."""

import gc
import os
import signal
import tempfile


def pytest_configure(config):
    # A background job of a shell script starts with SIGINT ignored, and the tests of Ctrl-C would never end.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # The threshold of the `spacebound` command. With the default, garbage collection takes a tenth of the time.
    gc.set_threshold(100_000)
    if hasattr(config, "workerinput"):
        return  # An xdist worker inherits the environment, so all workers share compiled programs and verdicts.
    cache_directory = tempfile.TemporaryDirectory(prefix="spacebound-cache-", ignore_cleanup_errors=True)
    config.add_cleanup(cache_directory.cleanup)
    os.environ["SPACEBOUND_CACHE"] = cache_directory.name
    os.environ["PYTHONWARNINGS"] = "error"  # `filterwarnings` in pyproject.toml does not reach subprocesses.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Idle BLAS threads spin on the other workers' cores.
