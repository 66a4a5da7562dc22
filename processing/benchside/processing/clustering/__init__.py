"""Fuzzy c-means and k-means, for several numbers of clusters at once."""
