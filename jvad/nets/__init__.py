"""Pure Linen modules and their losses. Nothing here reads a file of footage or keeps state."""
