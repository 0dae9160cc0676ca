"""Training and running neural acoustic models."""
