"""The MQL5 sources, installed as `bridge.mql5`."""
