"""Program composition (reductions): inlines a called program as ordinary functions, with no machine support."""
