"""Classifying vectors of any kind: training, honest evaluation, and models as plain arrays.

Only `learners` and `ensembles` import scikit-learn, and prediction needs neither.
"""
