"""Neural acoustic models. Batches are (utterances, frames, ...), padded at the end."""
