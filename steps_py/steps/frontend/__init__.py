"""Steps that turn the audio of a data directory into other audio."""
