"""Lowering, the third pass: translates resolved syntax trees to instructions over virtual registers with ranges."""
