"""The limits on audio. A header past them is more likely damaged than true, and would exhaust memory or disk."""

from steps_py.errors import UserError

LOWEST_RATE = 1000
HIGHEST_RATE = 768_000
LONGEST_RECORDING_HOURS = 24
# Kaldi's feature programs hold an utterance whole.
LONGEST_UTTERANCE_HOURS = 6


def check_limits(rate: int, seconds: float) -> None:
    """The message goes on from the name of the recording."""
    if not LOWEST_RATE <= rate <= HIGHEST_RATE:
        raise UserError(f"has a rate of {rate} Hz, outside the limits of {LOWEST_RATE} to {HIGHEST_RATE} Hz")
    if seconds > LONGEST_RECORDING_HOURS * 3600:
        raise UserError(f"is longer than the limit of {LONGEST_RECORDING_HOURS} hours; cut it into several files")
