"""AN4, the CMU Census database: people spell their names and say addresses, numbers and dates, in American English.

It has 948 training and 130 test utterances from close microphones at 16 kHz, with about 100 different words. It is
free, and github.com/cmusphinx/an4 holds it. The recipes an4, census, multistream and pacrnn use it.
"""
