// Fixtures: server and etcd processes, and a browser page that shows the dashboard.

const assert = require("node:assert/strict");
const { execFileSync, spawn } = require("node:child_process");
const { once } = require("node:events");
const fs = require("node:fs");
const net = require("node:net");
const os = require("node:os");
const path = require("node:path");
const { setTimeout } = require("node:timers/promises");
const { chromium } = require("playwright-core");

const SERVER = path.join(process.env.TROUPE_BUILD ?? "build", "troupe-server");
const ETCD =
  process.env.TROUPE_TEST_ETCD ?? path.join(__dirname, "../../.cache/peers/etcd/bin/etcd");
const TIMEOUT_MS = 60_000;

function createTemporaryDirectory(test) {
  const directory = fs.mkdtempSync(path.join(os.tmpdir(), "troupe-dashboard-"));
  test.after(() => fs.rmSync(directory, { recursive: true, force: true, maxRetries: 5 }));
  return directory;
}

/** Starts a server. Returns its dashboard `url` and `call(...args)`, for strings or Buffers. */
async function startServer(test, ...options) {
  const appendOnly = options.includes("--etcd") ? "yes" : "no";
  const defaultOptions = ["--port", "0", "--http-port", "auto", "--appendonly", appendOnly];
  const server = spawn(SERVER, [
    ...defaultOptions,
    "--dir",
    createTemporaryDirectory(test),
    ...options,
  ]);
  test.after(() => server.kill("SIGKILL"));
  let log = "";
  const exited = once(server, "exit").then(() => assert.fail(`the server has exited: ${log}`));
  exited.catch(() => {});
  server.stdout.on("data", (text) => (log += text));
  server.stderr.on("data", (text) => (log += text));
  while (!/dashboard is at \S+\n/.test(log))
    await Promise.race([once(server.stdout, "data"), exited]);

  const port = log.match(/ port (\d+)/)[1];
  const password =
    options.includes("--requirepass") && options[options.indexOf("--requirepass") + 1];
  const quoteArgument = (arg) =>
    `"${Buffer.from(Buffer.isBuffer(arg) ? arg : String(arg))
      .toString("hex")
      .replace(/../g, "\\x$&")}"`;
  const runCli = (args, input) =>
    execFileSync("redis-cli", ["-p", port, "--json", ...args], {
      env: { ...process.env, ...(password && { REDISCLI_AUTH: password }) },
      input,
    });
  return {
    port,
    kill: () => server.kill("SIGKILL"),
    url: log.match(/dashboard is at (\S+)/)[1],
    call: (...args) => JSON.parse(runCli([], args.map(quoteArgument).join(" "))),
    runScript: (source) => runCli(["EVAL", source, "0"]),
  };
}

async function findFreeUrl() {
  const listener = net.createServer().listen(0, "127.0.0.1");
  await once(listener, "listening");
  const { port } = listener.address();
  await once(listener.close(), "close");
  return `http://127.0.0.1:${port}`;
}

/** Returns the client URL without waiting for etcd; servers retry until it is ready. */
async function startEtcd(test) {
  const [url, peerUrl] = [await findFreeUrl(), await findFreeUrl()];
  const flags = [
    `--listen-client-urls=${url}`,
    `--advertise-client-urls=${url}`,
    `--listen-peer-urls=${peerUrl}`,
    `--initial-advertise-peer-urls=${peerUrl}`,
    `--initial-cluster=default=${peerUrl}`,
  ];
  let etcd;
  test.after(() => etcd.kill("SIGKILL"));
  etcd = spawn(ETCD, [`--data-dir=${createTemporaryDirectory(test)}`, ...flags], {
    stdio: "ignore",
  });
  return url;
}

/** Polls `condition` and returns its first truthy result. */
async function waitUntil(condition) {
  for (const deadline = Date.now() + TIMEOUT_MS; Date.now() < deadline; await setTimeout(50)) {
    const value = await condition();
    if (value) return value;
  }
  assert.fail(`timed out after ${TIMEOUT_MS} ms waiting for: ${condition}`);
}

const clickButton = (scope, name) => scope.getByRole("button", { name, exact: true }).click();
const clickLink = (scope, name) => scope.getByRole("link", { name, exact: true }).first().click();
const waitForText = (scope, text) => scope.getByText(text).first().waitFor();

const launchBrowser = () =>
  chromium.launch({
    executablePath:
      process.env.TROUPE_TEST_CHROMIUM ??
      execFileSync("sh", ["-c", "command -v chromium"]).toString().trim(),
  });

/** Fails the test on a page error, a CSP violation or a cross-origin request. */
async function openPage(test, browser, url, options = {}) {
  const page = await browser.newPage(options);
  page.setDefaultTimeout(TIMEOUT_MS);
  const errors = [];
  page.on("pageerror", (error) => errors.push(error.stack));
  page.on("dialog", (dialog) => errors.push(`a script opened a dialog: ${dialog.message()}`));
  page.on(
    "console",
    (message) => /Policy|Trusted/.test(message.text()) && errors.push(message.text()),
  );
  page.on(
    "request",
    (request) => request.url().startsWith(new URL(url).origin) || errors.push(request.url()),
  );
  test.after(async () => {
    await page.close();
    assert.deepEqual(errors, []);
  });
  await page.goto(url);
  return page;
}

module.exports = {
  waitUntil,
  clickLink,
  launchBrowser,
  openPage,
  clickButton,
  waitForText,
  startEtcd,
  startServer,
  createTemporaryDirectory,
};
