"""Fuzz the graph readers: a mutated file must give either a well-formed graph or a `SpaceboundError`.

`python -m support.fuzzers.graphs RUN_COUNT [SEED]`, from tests/, runs the fuzzer alone.
"""

import bz2
import gzip
import random
import re
import sys
import tempfile
import warnings
from collections import Counter
from pathlib import Path
from unittest import mock

from support.drivers.graphs import assert_well_formed, get_labels, parse_graph

from spacebound.inputs.graphs import FORMATS, generate, write_graph
from spacebound.machine.errors import SpaceboundError

SAMPLE_FILES = [
    'Who knows whom\n\nSource;Target;Weight\n"Lee, Ann";Bob;1,5\nBob;Zoé;2\nZoé;"Lee, Ann";3\n',
    ",person1,person2\n0,ann,bob\n1,bob,cy\n2,cy,ann\n",
    "# Nodes: 4 Edges: 3\n10\t20\n20\t007\n1.0\t10\n",
    "5 6\n1 2\n1 3\n1 4\n2 3\n2 4\n4 5\n",
    "a b {'weight': 1, 'colour': 'red'}\nb c {}\n",
    ",a,b,c\na,0,1,0.5\nb,1,0,0\nc,0.5,0,0\n",
    "1: 2 3\n2: 1\n3:\n",
    "% bip unweighted\n% 2 1 2\n1 1\n1 2\n",
    "ego,alter,tie,Type\n1,2,0,Directed\n1,3,1,Undirected\n2,3,1,Directed\n",
    'digraph { a -> {b "c"}; 0 [name=x] }',
    "0110\n1010\n1101\n0010\n",
    "c roads\np sp 3 2\na 1 2 7\nn 1 4\na 2 3 9\n",
    "%%MatrixMarket matrix coordinate complex hermitian\n3 3 2\n2 1 1.0 0\n3 1 0 0\n",
    "%%MatrixMarket matrix array real skew-symmetric\n3 3\n1\n0\n2.5\n",
    "% weights\n3 2 111 2\n1 4 4 2 9\n1 4 4 1 9 3 8\n1 4 4 2 8\n",
    '*Network x\n*Vertices 4 2\n1 "a b"\n2 c\n*Matrix\n1 0\n0 1\n*Arcslist\n1 2 3\n*Partition p\n*Vertices 4\n1\n',
    'Creator "x"\ngraph [ directed 1 node [ id 1 label "a\nb" g [ x 1 ] ] node [ id 2 ] edge [ source 1 target 2 ] ]',
    '<graphml><key id="d" attr.name="name"/><graph edgedefault="directed"><node id="n0"><data key="d">x</data></node>'
    '<node id="n1"><graph/></node><edge source="n0" target="n1" directed="false"/></graph></graphml>',
]
MUTATION_TOKENS = [
    *(bytes([byte]) for byte in b"\n\r\t ,;|\"'#%[]<>*&:~?-+.01e\0\xff\x0c\x1c"),
    *b"-1 0 007 1.5 1e400 nan inf 65536 2147483648 9223372036854775807 -9223372036854775808 p source target".split(),
    b"9" * 5000,
    b"\n\n",
    *(text.encode() for text in ("\ufeff", "²", "٣", "\u0131nf", "\xa0", "\u2028")),
]


def _build_seed_corpus():
    corpus = [(text.encode(), None) for text in SAMPLE_FILES]
    with tempfile.TemporaryDirectory() as directory:
        for graph in generate("cycle:n=4"), generate("planted:n=11,k=11,p=0.3"), generate("torus:n=9"):
            for format in (name for name in FORMATS if FORMATS[name].writer_name):
                write_graph(graph, path := Path(directory, "graph"), format)
                corpus.append((path.read_bytes(), format))
    return [*corpus, (gzip.compress(corpus[0][0], mtime=0), None), (bz2.compress(corpus[3][0]), None)]


def _mutate_bytes(data, corpus, rng):
    start = rng.randint(0, len(data))
    stop = min(len(data), start + rng.choice([0, 1, 1, 2, 8, 40]))
    lines, words = data.splitlines(keepends=True) or [b""], list(re.finditer(rb"[\w.]+", data))
    match rng.randrange(7):
        case 0:
            return data[:start]
        case 1:
            return data[:start] + rng.randbytes(rng.randint(0, 2)) + data[stop:]
        case 2:
            other_data = rng.choice(corpus)[0]
            return data[:start] + other_data[rng.randrange(len(other_data)) :][:60] + data[stop:]
        case 3:
            lines.insert(rng.randint(0, len(lines)), rng.choice(lines))
            return b"".join(lines)
        case 4:
            del lines[rng.randrange(len(lines))]
            return b"".join(lines)
        case 5 if words:
            start, stop = rng.choice(words).span()
    return data[:start] + rng.choice(MUTATION_TOKENS) + data[stop:]


def fuzz_graphs(run_count, seed=0):
    """Return the counts of files read and rejected. Any other exception propagates, with the file as a note."""
    rng, corpus, outcomes = random.Random(seed), _build_seed_corpus(), Counter()
    # With a low memory limit, a header that declares a large size raises an error instead of allocating it.
    with (
        mock.patch("spacebound.inputs.graphs.limits.get_memory_limit", lambda: 2**20),
        warnings.catch_warnings(action="error"),
    ):
        for _ in range(run_count):
            data, format = rng.choice(corpus)
            for _ in range(rng.choice([1, 1, 2, 4])):
                data = _mutate_bytes(data, corpus, rng)
            format = rng.choice([None, None, format, format, rng.choice(list(FORMATS))])
            options = {"format": format, "directed": rng.choice([None, None, True, False])}
            if rng.random() < 0.3:
                options |= {"header": rng.choice([None, True, False]), "columns": rng.choice([None, "2,1", "1,2,3"])}
            try:
                graph = parse_graph(data, **options)
                assert_well_formed(graph)
                assert len(set(get_labels(graph))) == graph.n
                outcomes["read"] += 1
            except SpaceboundError as error:
                assert max(map(len, str(error).split("\n"))) < 500, data
                outcomes["refused"] += 1
            except Exception as error:
                error.add_note(f"{options}, data={data!r}")
                raise
    return outcomes


if __name__ == "__main__":
    print(dict(fuzz_graphs(*map(int, sys.argv[1:]))))
