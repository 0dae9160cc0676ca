"""Steps that run the tail of a chain over a data directory, and write lattices."""
