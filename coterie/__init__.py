"""Declarative cluster analysis."""

__version__ = "0.1.0"
