"""The systems of Hagen and Morris's survey of multi-stream hybrids.

The corpus is AN4, which local/an4 reads, or the user's own. This folder makes whole-word units and the survey's table.
"""
