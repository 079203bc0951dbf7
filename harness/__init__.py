"""Private PostgreSQL servers with graphhash installed, for the tests, the demo and the benchmark.

with Installation() as installation, Cluster(installation) as cluster:
    connection = cluster.create_database("scratch")
"""

from harness.cluster import Cluster, Connection, wait_until
from harness.installation import Installation

__all__ = ["Cluster", "Connection", "Installation", "wait_until"]
