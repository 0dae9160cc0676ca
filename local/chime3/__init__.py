"""CHiME-3 (LDC2017S24): Wall Street Journal sentences read to a tablet with six microphones, at 16 kHz.

The places are a bus, a cafe, a pedestrian area and a street. The sets tr05, dt05 and et05 each have a real and a
simulated part. The corpus needs a licence, so this folder can also write a stand-in in the same layout.
"""
