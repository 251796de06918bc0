"""TFDS builders for the public benchmarks and for any folder of videos."""
