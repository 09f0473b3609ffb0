"""Static analyses of RAM programs, shared by the compiler, the engines and the prover."""
