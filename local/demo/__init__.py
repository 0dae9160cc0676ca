"""The demo's corpus: strings of English digits in synthetic voices, put together from the words in word_bank/.

It needs no download. The tests use it too.
"""
