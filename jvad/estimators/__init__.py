"""Estimators that are fitted on the host: the deep forest, the one-class SVM and late fusion.

scikit-learn does the fitting. What it learns is kept as plain arrays, and scored with JAX.
"""
