"""The stages that make features, and those that change them."""
