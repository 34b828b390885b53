"""Bars, specifications, clocks and costs."""
