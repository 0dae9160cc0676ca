"""Compensation for noise and channel without stereo data.

In each log-Mel band, noisy speech is z = x + h + softplus(n - x - h), of clean speech x, channel h and noise n.
That is the environment function of the VPS paper (Raj, Gouvêa, Moreno and Stern, 1996).
Gaussians are diagonal in the cepstral domain: their arrays are (gaussians, cepstra), and frames are (time, cepstra).
"""
