"""Video anomaly detection on JAX."""
