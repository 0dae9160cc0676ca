"""Steps that make, check and reshape data directories."""
