"""Recipes in, one table out: each row is fitted, scanned and evaluated under a named protocol."""

from jvad.workflows.bench.running import bench

__all__ = ["bench"]
