"""Whole-number arithmetic that the standard library lacks."""


def divide_up(total: int, size: int) -> int:
    """How many parts of `size` it takes to hold `total`."""
    return (total + size - 1) // size
