"""The RAM: its IR, its space meter, and its two engines (the reference interpreter and the JIT compiler)."""
