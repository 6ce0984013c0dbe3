"""A pytest plug-in that puts our classes in place of SciPy's and scikit-learn's."""

import scipy.stats
import sklearn.neighbors

import fastkde.scipy
import fastkde.sklearn
import fastkde.sklearn.kernel_density

# The originals stay within our own reach, and even the smallest jobs go through our sums.
fastkde.sklearn.kernel_density.neighbors = type("Originals", (), dict(vars(sklearn.neighbors)))
fastkde.scipy.FEWEST_PAIRS = fastkde.scipy.FEWEST_POINTS = 0
scipy.stats.gaussian_kde = fastkde.scipy.gaussian_kde
sklearn.neighbors.KernelDensity = fastkde.sklearn.KernelDensity
