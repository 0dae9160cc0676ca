"""What several recipes share: the options and stages of a run.sh, downloads, noise pools and tables of results."""
