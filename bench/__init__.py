"""The benchmark, its workloads, and the reference that results are checked against."""
