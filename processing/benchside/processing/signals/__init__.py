"""General processing of sampled signals: filters, onsets and trials."""
