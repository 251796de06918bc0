"""The `arnet` method. It imports nothing, so that its training needs no video library."""
