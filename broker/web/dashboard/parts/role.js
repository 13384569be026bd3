// The notice about the node's replication role. Pages show only this node's data.

import { toDisplayText } from "../bytes.js";
import { h } from "../dom.js";
import { makeHref } from "../route.js";
import { renderNotice } from "./widgets.js";

export const isReplica = (info) => info.role === "slave";

export const formatAddress = (host, port) =>
  !host
    ? "unknown"
    : toDisplayText(String(host).includes(":") ? `[${host}]:${port}` : `${host}:${port}`);

function getRoleError(info) {
  const reason = info.master_link_error
    ? ` (${toDisplayText(String(info.master_link_error))})`
    : "";
  if (info.group_status === "down")
    return `This node has no working leader, so it serves no data${reason}.`;
  if (info.master_link_status === "down")
    return `This replica is not following its leader, so its data may be stale${reason}.`;
  return null;
}

/** Returns false on a standalone server and on a healthy leader without sharding. */
export function renderRoleNotice(info) {
  const errorMessage = getRoleError(info);
  const sentences = errorMessage
    ? [errorMessage]
    : [
        isReplica(info) &&
          `This is a read-only replica. Make changes, and see rates and workers, on the leader, ${formatAddress(info.master_host, info.master_port)}.`,
        info.cluster_enabled === 1 &&
          `Only the queues and keys of shard ${toDisplayText(String(info.group_shard))} are here.`,
      ].filter(Boolean);
  return (
    sentences.length > 0 &&
    renderNotice(
      errorMessage ? "error" : "neutral",
      `${sentences.join(" ")} `,
      h("a", { href: makeHref("/nodes") }, "See all nodes"),
    )
  );
}
