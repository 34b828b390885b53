"""Bars that are ready to trade, and their costs."""
