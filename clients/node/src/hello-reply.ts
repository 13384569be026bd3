import { toPlainValue } from "./wire";

interface Shard {
  name: string;
  epoch: number;
  /** The first and the last slot of each range. */
  slots: number[];
  nodes: { id: string; host: string; port: number; role: string }[];
}

interface HelloFields {
  role: string;
  cluster?: { self: string; map_version: number; shards: Shard[] };
}

/** A node's role and its view of the cluster. */
export class HelloReply {
  readonly isInReplicaGroup: boolean;
  readonly isLeader: boolean;
  readonly mapVersion: number;
  readonly shards: Shard[];
  /** The shard of the node that replied. */
  readonly shard?: string;

  constructor(reply: unknown) {
    const { role, cluster } = toPlainValue(reply) as HelloFields;
    this.isInReplicaGroup = !!cluster;
    this.isLeader = role === "master";
    this.mapVersion = cluster?.map_version ?? 0;
    this.shards = cluster?.shards ?? [];
    this.shard = this.shards.find(({ nodes }) =>
      nodes.some(({ id }) => id === cluster?.self),
    )?.name;
  }

  getEpoch(shard?: string): number {
    return this.shards.find(({ name }) => name === shard)?.epoch ?? 0;
  }
}
