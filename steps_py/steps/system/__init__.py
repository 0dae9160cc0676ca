"""A trained stack as one movable directory."""
