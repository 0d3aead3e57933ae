"""Inputs to vectors, under one contract."""
