"""Parse text tables as graphs.

`edge_list`, `adjacency_lists` and `adjacency_matrix` each propose candidate layouts, and `selection` chooses one.
"""
