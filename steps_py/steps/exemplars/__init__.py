"""Making coupled dictionaries of exemplars."""
