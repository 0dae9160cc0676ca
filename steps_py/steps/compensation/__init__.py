"""Steps that compensate features for noise and channel."""
