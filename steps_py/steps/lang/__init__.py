"""Steps that build lexicons, grammars and decoding graphs."""
