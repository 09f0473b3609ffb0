"""The table of Theorem 1 in docs/planted-clique.md. Run this file to regenerate it."""

import spacebound

EXPONENTS = (16, 17, 32, 256, 4096, 65536, 65537)
CLIQUE_SIZES = ("64*sqrt(n)", "sqrt(n)*log(n)")


def format_theorem_table():
    rows = [
        ["n", *(heading for k in CLIQUE_SIZES for heading in (f"T at `k={k}`", "bits", "bits / log n"))],
        ["---:"] * 7,
    ]
    for exponent in EXPONENTS:
        rows.append([f"`2**{exponent}`"])
        for k in CLIQUE_SIZES:
            result = spacebound.check("clique/recover", "O(T * log(n))", n=f"2**{exponent}", params={"k": k})
            rows[-1] += [str(result.sizes["T"]), f"{result.bound_bits:,}", f"{result.bound_bits / exponent:.1f}"]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


if __name__ == "__main__":
    print(format_theorem_table())
