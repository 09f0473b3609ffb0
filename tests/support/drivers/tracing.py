"""Programs for the tests of `state` and `trace`."""

# Arrays that are passed down, a global, signed and very wide registers, every query, and both kinds of randomness.
ALL_FEATURES_PROGRAM = """var total: -2**70..2**70 = 0
var marks: array[0..3] of -2..5

def paint(cells: array[1..n] of 0..9, t: 0..3, v: vertex) -> -9..9 decreases t:
    if t == 0:
        cells[v] = degree(v) % 10
        return -cells[v]
    marks[t] = t - 3 + coin()
    return paint(cells, t - 1, v)

def main():
    var cells: array[1..n] of 0..9
    for v in vertices:
        total -= 2**60 + paint(cells, v % 4, v) + tape(v, 0..5)
        if edge(v, 1):
            emit v
        emit neighbor(v, 2)
"""

NESTED_CALLS_PROGRAM = """def inner(v: vertex) -> 0..n:
    let d = degree(v)
    return d

def outer(v: vertex) -> 0..n:
    let d = inner(v)
    return d

def main():
    var most: 0..n = 0
    for v in vertices:
        let d = outer(v)
        most = max(most, d)
    emit most
"""

OVERFLOW_PROGRAM = """def main():
    var count: 0..3 = 0
    for v in vertices:
        count += 1
"""

CLIQUE_RECOVERY_ARGUMENTS = ("clique/recover", "planted:n=16384,k=8192,seed=1", {"k": 8192})
