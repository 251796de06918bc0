"""From scores to events: calibration, thresholds and grouping."""
