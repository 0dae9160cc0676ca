"""Text as users have it: transcripts, and the one way from written language to words."""
