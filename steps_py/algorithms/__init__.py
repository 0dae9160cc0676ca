"""Functions on arrays. Nothing here touches files, Kaldi or jobs."""
