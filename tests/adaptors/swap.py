"""A pytest plug-in that puts our classes in place of SciPy's and scikit-learn's."""

import scipy.stats
import sklearn.neighbors

import fastkde.scipy
import fastkde.sklearn

scipy.stats.gaussian_kde = fastkde.scipy.gaussian_kde
sklearn.neighbors.KernelDensity = fastkde.sklearn.KernelDensity
