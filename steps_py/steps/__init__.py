"""Steps: directories in, one directory out."""
