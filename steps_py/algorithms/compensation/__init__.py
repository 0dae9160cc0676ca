"""Compensation for noise and channel without stereo data.

In each log-Mel band, noisy speech is z = x + h + softplus(n - x - h), of clean speech x, channel h and noise n.
Gaussians are diagonal in the cepstral domain: their arrays are (gaussians, cepstra), and frames are (time, cepstra).
"""
