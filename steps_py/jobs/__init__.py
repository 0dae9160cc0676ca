"""Tasks, the launchers that run them, and the record that makes a step finished or absent."""
