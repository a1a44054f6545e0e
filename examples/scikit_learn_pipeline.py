"""A scikit-learn pipeline that is fitted, and predicts, on an OpenCL device."""

import os

os.environ["SCIPY_ARRAY_API"] = "1"  # before SciPy is imported

import numpy as np
import sklearn
from sklearn.datasets import make_blobs
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import clobj.numpy as xp

sklearn.set_config(array_api_dispatch=True)

points, labels = make_blobs(3000, n_features=20, cluster_std=9, random_state=0)
points = points.astype(np.float32)
pipeline = make_pipeline(
    StandardScaler(), PCA(5, svd_solver="covariance_eigh"), LogisticRegression()
)

x, y = xp.asarray(points), xp.asarray(labels)
chances = pipeline.fit(x, y).predict_proba(x)
accuracy = pipeline.score(x, y)

assert isinstance(chances, xp.ndarray)  # it is still on the device
expected = pipeline.fit(points, labels).predict_proba(points)
np.testing.assert_allclose(chances.numpy(), expected, atol=1e-2)
print(f"the model, with an accuracy of {accuracy:.0%}, is right")
