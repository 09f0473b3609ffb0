"""The compiler from `.sb` source to RAM programs."""
