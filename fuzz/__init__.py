"""The fuzz targets that are written in Python. Those in Rust are in `targets`."""
