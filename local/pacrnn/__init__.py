"""The comparison of the prediction-adaptation-correction network (PAC-RNN) with a DNN, an RNN and an LSTM.

The paper used TIMIT. Here the corpus is AN4, which local/an4 reads, or the user's own.
"""
