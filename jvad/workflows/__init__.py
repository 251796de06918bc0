"""The verbs that the Python API and the command line both call."""
