"""Steps that train, adapt and decode with GMM-HMMs."""
