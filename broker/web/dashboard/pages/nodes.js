import { call } from "../api.js";
import { toDisplayText } from "../bytes.js";
import { h, patchChildren } from "../dom.js";
import { formatCount, pluralize } from "../format.js";
import { formatAddress, isReplica } from "../parts/role.js";
import {
  renderBadge,
  renderCard,
  renderEmptyState,
  renderHeading,
  renderNotice,
  renderTable,
} from "../parts/widgets.js";
import { parseInfo } from "../samples.js";

// A node is `{ id, address, isSelf, isLeader, status: [label, tone], position, lag }`.

const COLUMNS = [
  {
    title: "Node",
    classes: "wide",
    renderCell: (node) => [
      h("div", h("span.code", node.address), node.isSelf && h("span.muted", " this\u00a0node")),
      h("div.mobile-only", renderBadge(...node.status)),
    ],
  },
  { title: "Role", renderCell: ({ isLeader }) => (isLeader ? h("strong", "Leader") : "Replica") },
  { title: "Status", classes: "desktop-only", renderCell: ({ status }) => renderBadge(...status) },
  {
    title: "Log position",
    classes: "number.desktop-only",
    renderCell: ({ position }) => formatCount(position),
  },
  {
    title: "Lag",
    classes: "number",
    renderCell: ({ isLeader, lag }) =>
      isLeader || !Number.isFinite(lag) ? h("span.faint", "–") : pluralize(lag, "record"),
  },
];

const renderNodeTable = (nodes) =>
  renderTable(COLUMNS, nodes, ({ id }) => id, renderEmptyState("No node is known"));

function getMemberStatus(node) {
  if (!node.up) return ["Down", "error"];
  return node.in_sync ? ["In sync", "success"] : ["Not in sync", "warning"];
}

function formatSlotRanges({ slots }) {
  const ranges = slots.flatMap((first, index) =>
    index % 2 === 0 ? `${first}–${slots[index + 1]}` : [],
  );
  return ranges.length > 0 ? `slots ${ranges.join(", ")}` : "no slots";
}

function renderShard(shard, { mode, self }) {
  const nodes = shard.nodes.map((node) => ({
    ...node,
    address: formatAddress(node.host, node.port),
    isSelf: node.id === self,
    isLeader: node.role === "leader",
    status: getMemberStatus(node),
  }));
  const inSyncCount = nodes.filter((node) => node.in_sync).length;
  const description = [
    mode === "cluster" && formatSlotRanges(shard),
    `${pluralize(inSyncCount, "node")} in sync`,
    `epoch ${shard.epoch}`,
  ];
  return h(
    "section.card",
    { key: shard.name },
    h(
      "header.toolbar",
      h("h2.grow", `${mode === "cluster" ? "Shard" : "Group"} ${toDisplayText(shard.name)}`),
      h("span.muted", description.filter(Boolean).join(" · ")),
    ),
    renderNodeTable(nodes),
  );
}

const renderClusterStatus = (status) => [
  status.problem &&
    renderNotice("error", `Not all data is served: ${toDisplayText(status.problem)}.`),
  status.state === "degraded" &&
    renderNotice("warning", `Degraded: ${toDisplayText(status.warning)}.`),
  status.state === "fail" &&
    status.etcd !== "up" &&
    renderNotice("warning", `etcd is ${status.etcd}, so no failed node can be replaced.`),
  status.shards.map((shard) => renderShard(shard, status)),
  h(
    "p.muted",
    "A node that is down stays listed until it returns, or troupe cluster forget removes it.",
    status.shards.length > 1 && " A shard's positions and lag are known only to its own nodes.",
  ),
];

/** Without etcd, a server knows only its own leader and its own replicas. */
function getReplicationNodes(info) {
  const position = info.master_repl_offset;
  const isLinkUp = info.master_link_status === "up";
  const syncingStatus = ["Copying the data", "warning"];
  const followingStatus = ["Following", "success"];
  const leader = isReplica(info) && {
    id: "leader",
    address: formatAddress(info.master_host, info.master_port),
    isLeader: true,
    status:
      isLinkUp || info.master_sync_in_progress ? ["Serving", "success"] : ["No link", "error"],
    position: position + info.slave_lag_records,
  };
  const linkDownStatus = info.master_sync_in_progress ? syncingStatus : ["Not following", "error"];
  const self = {
    id: "self",
    address: `port ${info.tcp_port}`,
    isSelf: true,
    isLeader: !leader,
    status: !leader ? ["Serving", "success"] : isLinkUp ? followingStatus : linkDownStatus,
    position,
    lag: info.slave_lag_records,
  };
  const replicas = Array.from({ length: info.connected_slaves }, (_, id) => {
    const { ip, port, state, offset } = info[`slave${id}`];
    const progress = state === "online" && { position: offset, lag: position - offset };
    return {
      id,
      address: formatAddress(ip, port),
      status: progress ? followingStatus : syncingStatus,
      ...progress,
    };
  });
  return [leader, self, ...replicas].filter(Boolean);
}

function renderReplicationStatus(info) {
  const nodes = getReplicationNodes(info);
  const emptyState = renderEmptyState(
    "This server is standalone",
    "Start another as its replica, or start several with --etcd and --shard for automatic failover:",
    `troupe-server --port 7001 --dir replica --replicaof 127.0.0.1 ${info.tcp_port}`,
  );
  return nodes.length === 1
    ? renderCard("", emptyState)
    : [
        renderCard("", renderNodeTable(nodes)),
        h("p.muted", "Failover is manual: these servers were not started with --etcd."),
      ];
}

export function openNodesPage(page) {
  const list = h("div.stack");
  const description = "Leaders and their replicas, as this node sees them.";
  page.view.append(renderHeading("Nodes", { description }), list);

  return async () => {
    const info = parseInfo(await call("INFO", "server", "replication"));
    patchChildren(
      list,
      "group_shard" in info
        ? renderClusterStatus(await call("CLUSTER", "STATUS"))
        : renderReplicationStatus(info),
    );
  };
}
