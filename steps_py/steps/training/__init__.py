"""What the training of any torch model needs: the loop, its processes, and augmentation of waveforms."""
