"""Executing a stage over work units on a Ray Data actor pool."""
