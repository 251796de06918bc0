"""Metrics and splits. They read saved scores and labels, and never call a detector."""
