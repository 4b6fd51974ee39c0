"""Tries the formulas of a spec against finite differences of their ops."""
