"""The model folder, its ONNX graph and its backtest."""
