"""LibriSpeech (openslr.org/12): English audiobooks at 16 kHz, as FLAC files in a folder for each reader and chapter.

The benchmarks use a small part of it as a task with a large vocabulary.
"""
