"""A Ray cluster of a head and two nodes on loopback. It prints its address, and kills a node at each line."""

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from ray.cluster_utils import Cluster

from roadtest.campaign.cluster import LOOPBACK, on_loopback

QUICK = {
    "health_check_initial_delay_ms": 0,
    "health_check_period_ms": 500,
    "health_check_failure_threshold": 4,
}

with on_loopback(), TemporaryDirectory(prefix="ray") as folder:
    # Ray notes the address in its default folder, whatever `temp_dir` says, and that need not exist.
    os.environ["RAY_TMPDIR"] = folder
    Path(folder, "ray").mkdir()
    cluster = Cluster(enable_token_auth=False)
    shared = {"node_ip_address": LOOPBACK, "include_dashboard": False, "no_monitor": True, "temp_dir": folder}
    cluster.add_node(num_cpus=0, gcs_server_port=0, _system_config=QUICK, **shared)
    nodes = [cluster.add_node(num_cpus=1, **shared) for _ in range(2)]
    print(cluster.address, flush=True)
    for _ in sys.stdin:
        cluster.remove_node(nodes.pop(), allow_graceful=False)
        print("killed", flush=True)
    cluster.shutdown()
