"""The user's own corpus: any recordings with transcripts, as one data directory.

This folder divides it into sets, finds pronunciations for its words and chooses model sizes for it.
"""
