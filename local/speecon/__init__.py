"""Speecon: read and spontaneous speech for consumer devices, in many languages, on four microphones at 16 kHz.

The sessions were recorded in offices, living rooms, public places and cars. ELRA sells the corpus, so this folder can
also write a stand-in in the same layout.
"""
