"""Vergence components on scikit-learn."""

import numpy as np
from sklearn.decomposition import FastICA


def with_scikit_learn(responses):
    """The paper's method as a script would have it. Returns the transient."""
    responses = responses - responses[:, :20].mean(axis=1, keepdims=True)
    ica = FastICA(2, w_init=np.eye(2), tol=1e-10)
    sources = ica.fit_transform(np.hstack([responses, -responses]).T)[: responses.shape[1]]
    components = sources * np.linalg.lstsq(sources, responses.mean(axis=0))[0]
    return components[:, np.abs(components[-1]).argmin()]
