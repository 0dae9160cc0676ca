"""Microphone arrays. Samples are (channels, time), spectra (bins, channels, frames), and positions are in metres."""
