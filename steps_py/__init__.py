"""Kaldi recipes and steps for speech recognition in noise."""

__version__ = "0.1.0"
