import { formatNode, type Node } from "./address";
import type { HelloReply } from "./hello-reply";
import { SLOT_COUNT } from "./slots";

const MAX_NODES_PER_SHARD = 32;

/** The nodes and the slot map, merged from all replies to HELLO. */
export class Topology {
  /** The leader is first in each list. */
  readonly nodesByShard = new Map<string | undefined, Node[]>();
  /** The shard of each slot. Empty until there is a slot map. */
  slotOwners: (string | undefined)[] = [];
  /** The number of shards that own slots. */
  shardCount = 0;
  #mapVersion = 0;

  /** Keeps the nodes of earlier replies, because a partitioned node lists few others. */
  mergeHelloReply({ shards, mapVersion }: HelloReply) {
    for (const { name, nodes } of shards) {
      const leaders = nodes.filter(({ role }) => role === "leader");
      const allNodes = [...leaders, ...nodes, ...(this.nodesByShard.get(name) ?? [])];
      const nodesByAddress = new Map(allNodes.map((node) => [formatNode(node), node]));
      this.nodesByShard.set(name, [...nodesByAddress.values()].slice(0, MAX_NODES_PER_SHARD));
    }
    if (mapVersion <= this.#mapVersion) return;
    this.#mapVersion = mapVersion;
    this.shardCount = shards.filter(({ slots }) => slots.length).length;
    this.slotOwners = new Array<string | undefined>(SLOT_COUNT).fill(undefined);
    for (const { name, slots } of shards)
      for (let index = 0; index < slots.length; index += 2)
        this.slotOwners.fill(name, slots[index], slots[index + 1]! + 1);
  }
}
