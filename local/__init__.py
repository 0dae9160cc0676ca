"""What the recipes in egs/ need beside the steps: a folder for each corpus or experiment, and common/ for the rest.

Run a script from a recipe's directory, after `. ./path.sh`, as in `python3 -m local.an4.prepare --help`.
"""
