"""Adapting and retraining GMMs."""
