"""The stages that turn audio into better audio."""
