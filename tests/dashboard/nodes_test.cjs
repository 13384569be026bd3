// The dashboard, metrics and health probes with replicas, replica groups and shards.

const assert = require("node:assert/strict");
const { after, before, test } = require("node:test");
const {
  waitUntil,
  clickLink,
  launchBrowser,
  openPage,
  clickButton,
  waitForText,
  startEtcd,
  startServer,
} = require("./fixtures.cjs");

let browser;
before(async () => (browser = await launchBrowser()));
after(() => browser.close());

async function getResponse(server, path) {
  const response = await fetch(server.url + path);
  return `${response.status} ${await response.text()}`.trim();
}
const waitForResponse = (server, path, pattern) =>
  waitUntil(async () => pattern.test(await getResponse(server, path)));
const getRow = (page, text) => page.getByRole("row").filter({ hasText: text });

/** Waits until all nodes are in sync, and returns them with the leader first. */
async function startGroup(t, size, ...options) {
  const nodes = [];
  while (nodes.length < size) nodes.push(await startServer(t, ...options));
  const leader = await waitUntil(async () => {
    const pages = await Promise.all(nodes.map((node) => getResponse(node, "metrics")));
    const expectedLines = ["leader 1", "group_up 1", `group_in_sync_nodes ${size}`];
    return nodes.find((_, index) =>
      expectedLines.every((line) => pages[index].includes(`\ntroupe_${line}\n`)),
    );
  });
  return [leader, ...nodes.filter((node) => node !== leader)];
}

test("a replica is listed by its leader, rejects writes and reports a lost link", async (t) => {
  const leader = await startServer(t);
  leader.call("JOB.ADD", "mail", "x");
  const page = await openPage(t, browser, `${leader.url}#/nodes`);
  await waitForText(page, "This server is standalone");
  const replica = await startServer(t, "--replicaof", "127.0.0.1", leader.port);
  await waitForText(getRow(page, `127.0.0.1:${replica.port}`), "0 records");

  await waitForResponse(replica, "readyz", /^200 ok: replica, 0 records behind$/);
  assert.equal(await getResponse(replica, "readyz/leader"), "503 replica, which takes no writes");
  assert.equal(await getResponse(leader, "readyz/leader"), "200 ok: leader");
  const metrics = await getResponse(replica, "metrics");
  for (const line of ["leader 0", "replica_link_up 1", "replica_lag_records 0"])
    assert.ok(metrics.includes(`\ntroupe_${line}\n`), line);

  const replicaPage = await openPage(t, browser, `${replica.url}#/queue?name=mail`);
  await waitForText(replicaPage, `on the leader, 127.0.0.1:${leader.port}`);
  await clickButton(replicaPage, "Pause");
  await waitForText(replicaPage, "Make changes on its leader.");
  leader.kill();
  await waitForText(replicaPage, "its data may be stale");
  await clickLink(replicaPage, "See all nodes");
  await waitForText(getRow(replicaPage, "Leader").locator("td.desktop-only"), "No link");
  await waitForResponse(replica, "metrics", /^troupe_replica_link_up 0$/m);

  const emptyReplica = await startServer(t, "--replicaof", "127.0.0.1", leader.port);
  await waitForResponse(emptyReplica, "readyz", /^503 replica, without its leader's data$/);
});

test("a group shows its leader and in-sync nodes, and reports when it is down", async (t) => {
  const [first, ...others] = await startGroup(
    t,
    3,
    "--etcd",
    await startEtcd(t),
    "--shard",
    "main",
  );
  first.call("JOB.ADD", "mail", "x");
  const page = await openPage(t, browser, `${others[0].url}#/nodes`);
  await waitForText(page, "3 nodes in sync");
  await waitForText(getRow(page, `:${first.port}`), "Leader");
  await waitForText(getRow(page, /this\snode/), "0 records");
  await waitForResponse(first, "metrics", new RegExp(`node_lag_records.*:${others[0].port}"} 0\n`));

  first.kill();
  await getRow(page, "Leader")
    .filter({ hasNotText: `:${first.port}` })
    .waitFor();
  await waitForText(page, "2 nodes in sync");

  others[1].kill();
  await waitForText(page, "has no working leader");
  await waitForResponse(others[0], "readyz", /^503 /);
  await waitForResponse(others[0], "metrics", /^troupe_group_up 0$/m);
  assert.equal(await getResponse(others[0], "healthz"), "200 ok");
});

test("a sharded cluster shows its slots, and each node its own shard's queues", async (t) => {
  const options = ["--etcd", await startEtcd(t), "--cluster-enabled", "yes", "--shard"];
  const [[leader, replica], [other]] = await Promise.all(
    ["a", "b"].map((shard) => startGroup(t, 2, ...options, shard)),
  );
  assert.equal(await getResponse(leader, "readyz"), "503 the slots are not laid out");
  await waitUntil(
    () => leader.call("CLUSTER", "STATUS").shards.filter((shard) => shard.leader).length === 2,
  );
  leader.call("CLUSTER", "CREATE", "a", "b");
  for (const node of [leader, replica, other]) await waitForResponse(node, "readyz", /^200 /);
  const [localQueue, remoteQueue] = ["{b}mail", "{a}mail"]; // Slots 3300 and 15495.
  leader.call("JOB.ADD", localQueue, "first payload");
  other.call("JOB.ADD", remoteQueue, "x");

  const page = await openPage(t, browser, `${replica.url}#/nodes`);
  await waitForText(page, "slots 0–8191");
  await waitForText(page, "slots 8192–16383");
  await clickLink(page, "Queues");
  await waitForText(page, "Only the queues and keys of shard a are here.");
  await waitForText(page, /^1 queue$/);
  await clickLink(page, localQueue);
  await waitForText(page, "first payload");
  await clickButton(page, "Pause");
  await waitForText(page, `Use the dashboard of 127.0.0.1:${leader.port}`);
  await page.goto(`${replica.url}#/queue?name=${encodeURIComponent(remoteQueue)}`);
  await waitForText(page, `Use the dashboard of 127.0.0.1:${other.port}`);
  await waitForResponse(
    replica,
    "metrics",
    /^troupe_queue_jobs{db="0",queue="{b}mail",state="ready"} 1$/m,
  );
});
