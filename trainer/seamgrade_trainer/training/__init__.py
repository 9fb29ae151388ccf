"""From a data set to a model file and an honest account of it. Imports neither SciPy nor scikit-learn."""
