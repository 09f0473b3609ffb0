"""Loading and running Turing machines through the API that runs RAM programs."""
