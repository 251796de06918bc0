"""What is kept on disk: the model folder and the run folder."""
