"""Labels, feature files, and reading and sampling prepared datasets."""
