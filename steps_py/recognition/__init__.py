"""Samples in, timed words out, in memory. Each stage of a chain is one class, built from its entry."""
