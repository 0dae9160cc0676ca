"""Steps that turn lattices into error rates and tables."""
