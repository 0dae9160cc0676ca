"""Enhancement with coupled dictionaries. An atom, like a window of the input, is consecutive frames in one row."""
