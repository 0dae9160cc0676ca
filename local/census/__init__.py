"""The experiment of the VPS paper (Raj, Gouvêa, Moreno and Stern, 1996): a clean recogniser, tested in white noise.

Its corpus is the CMU Census database, which local/an4 reads. This folder draws the paper's figures.
"""
