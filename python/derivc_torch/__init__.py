"""What derivc runs in PyTorch: the runner of `verify`, and the modules of a generated package."""
