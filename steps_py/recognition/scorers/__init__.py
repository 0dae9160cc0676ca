"""The stages that say how well each state of a model fits each frame."""
