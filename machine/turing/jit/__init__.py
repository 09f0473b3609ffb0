"""The JIT for Turing machines. States that differ only in their targets share a *shape*, compiled at most once.

A state is a record with the address of its code and the record of each rule's target. That code makes one move and
tail-calls the code of the next state, with the heads in registers (threaded code).
"""
