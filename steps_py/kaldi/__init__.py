"""Kaldi's directories, files and programs."""
