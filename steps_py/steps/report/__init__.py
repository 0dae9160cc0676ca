"""An experiment's results as a table, as CSV and JSON files, and as a page."""
