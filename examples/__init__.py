"""Both papers' experiments, from raw data to tables and plots: see docs/papers.md."""
