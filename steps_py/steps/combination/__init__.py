"""Combining systems by their posteriors or their hypotheses, and tandem features."""
