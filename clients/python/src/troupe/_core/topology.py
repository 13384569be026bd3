"""The reply to HELLO, and the cluster topology that such replies describe."""

from typing import Any

from troupe._core.address import Node
from troupe._core.slots import SLOT_COUNT
from troupe._core.strings import to_text

_MAX_NODES_PER_SHARD = 32


class HelloReply:
    def __init__(self, reply: dict[str, Any]) -> None:
        cluster = reply.get("cluster", {})
        self.is_group_member = bool(cluster)
        self.is_leader = to_text(reply["role"]) == "master"
        self.map_version: int = cluster.get("map_version", 0)
        self.shards: dict[str, Any] = {}
        self.shard: str | None = None  # The shard of the node that replied.
        for shard in cluster.get("shards", ()):
            self.shards[to_text(shard["name"])] = shard
            for node in shard["nodes"]:
                if to_text(node["id"]) == to_text(cluster["self"]):
                    self.shard = to_text(shard["name"])

    def get_epoch(self, shard: str | None) -> int:
        return int(self.shards[shard]["epoch"]) if shard in self.shards else 0


class Topology:
    def __init__(self) -> None:
        self.nodes_by_shard: dict[str | None, list[Node]] = {}  # The leader is first.
        self.shards_by_slot: list[str | None] = []  # Empty without a slot map.
        self._map_version = 0

    def merge_reply(self, reply: HelloReply) -> None:
        """Keeps known nodes that `reply` omits, since a partitioned node lists few."""
        for name, shard in reply.shards.items():
            members = sorted(
                shard["nodes"], key=lambda node: to_text(node["role"]) != "leader"
            )
            nodes = [Node(to_text(node["host"]), node["port"]) for node in members]
            unique_nodes = dict.fromkeys(nodes + self.nodes_by_shard.get(name, []))
            self.nodes_by_shard[name] = list(unique_nodes)[:_MAX_NODES_PER_SHARD]
        if reply.map_version > self._map_version:
            self._map_version = reply.map_version
            self.shards_by_slot = [None] * SLOT_COUNT
            for name, shard in reply.shards.items():
                for first, last in zip(shard["slots"][::2], shard["slots"][1::2]):
                    self.shards_by_slot[first : last + 1] = [name] * (last + 1 - first)
