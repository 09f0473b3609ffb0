"""The Turing machine back end for RAM programs. spec/simulation.md specifies the generated machine."""
