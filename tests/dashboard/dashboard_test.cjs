const assert = require("node:assert/strict");
const { execFileSync } = require("node:child_process");
const { once } = require("node:events");
const fs = require("node:fs");
const https = require("node:https");
const { after, before, test } = require("node:test");
const {
  clickLink,
  launchBrowser,
  openPage,
  clickButton,
  waitForText,
  startServer,
  createTemporaryDirectory,
} = require("./fixtures.cjs");

const XSS_TEXT = `<img src=x onerror=alert(1)>"'&amp;</td>%41#?=/é`;

let browser;
before(async () => (browser = await launchBrowser()));
after(() => browser.close());

const getDialog = (page) => page.getByRole("dialog");

function deadLetterJob({ call }, queue, message) {
  const [[, id, token]] = call("JOB.TAKE", "QUEUES", queue);
  call("JOB.FAIL", queue, id, token, message, "FATAL");
}

test("a dead job can be found and retried, and its fields are escaped", async (t) => {
  const server = await startServer(t);
  const [queue, id] = [`queue ${XSS_TEXT}`, `id ${XSS_TEXT}`];
  server.call("JOB.ADD", "healthy", "x");
  server.call("JOB.ADD", queue, `payload ${XSS_TEXT}`, "ID", id, "GROUP", `group ${XSS_TEXT}`);
  deadLetterJob(server, queue, `error ${XSS_TEXT}`);

  const page = await openPage(t, browser, server.url);
  await page.getByRole("link", { name: /^Dead 1/ }).click();
  await page.getByRole("heading", { name: "Queues", exact: true }).waitFor();
  await clickLink(page.getByRole("row").nth(1), queue);
  await waitForText(page, `error ${XSS_TEXT}`);
  await clickLink(page, id);
  await page.getByRole("heading", { name: id }).waitFor();
  for (const part of ["payload", "error", "group"]) await waitForText(page, `${part} ${XSS_TEXT}`);
  assert.equal(await page.locator("main img").count(), 0);

  await clickButton(page, "Retry");
  await page.locator("main").getByText("ready", { exact: true }).waitFor();
  assert.equal(server.call("JOB.TAKE", "QUEUES", queue)[0][1], id);
});

test("names are escaped on every other page", async (t) => {
  const { url, call } = await startServer(t, "--slowlog-log-slower-than", "0");
  call("CRON.SET", XSS_TEXT, `cron ${XSS_TEXT}`, "@yearly", XSS_TEXT);
  call("HSET", `key ${XSS_TEXT}`, "field", `value ${XSS_TEXT}`);
  const page = await openPage(t, browser, `${url}#/slow`);
  await waitForText(page, `value ${XSS_TEXT}`);
  await clickLink(page, "Schedules");
  await waitForText(page, `cron ${XSS_TEXT}`);
  await clickLink(page, "Keys");
  await clickLink(page, `key ${XSS_TEXT}`);
  await waitForText(page, `value ${XSS_TEXT}`);

  await clickLink(page, "Channels");
  await page.getByLabel("Any channel or pattern").fill(XSS_TEXT);
  await clickButton(page, "Listen");
  await waitForText(page, "Listening");
  assert.equal(call("PUBLISH", XSS_TEXT, `message ${XSS_TEXT}`), 1);
  await waitForText(page, `message ${XSS_TEXT}`);
  await waitForText(page, "1 subscriber");
  assert.equal(await page.locator("main img").count(), 0);
});

test("a payload is shown exactly, as JSON or as hex, in a queue of any name", async (t) => {
  const { url, call } = await startServer(t);
  const queue = Buffer.from([0x71, 0xff, 0x00]);
  call("JOB.ADD", queue, '{"id":12345678901234567890,"tags":[]}');
  call("JOB.ADD", queue, Buffer.from([0xff, 0xad, 0x41]), "AFTER", queue, "@1");
  const page = await openPage(t, browser, `${url}#/queues`);
  await clickLink(page, "q\\xff\\x00");
  await page.getByLabel("Job id").fill("@2");
  await clickButton(page, "Find");
  await waitForText(page, "ff ad 41");
  await clickLink(page, "@1");
  await page.getByRole("heading", { name: "@1" }).waitFor();
  assert.equal(
    await page.locator("pre").textContent(),
    '{\n  "id": 12345678901234567890,\n  "tags": []\n}',
  );
});

test("a job can be added, edited, cancelled and deleted, and its queue paused", async (t) => {
  const { url, call } = await startServer(t);
  const page = await openPage(t, browser, `${url}#/queues`);
  await waitForText(page, "No queues in database 0 yet");
  await clickButton(page, "Add job");
  await getDialog(page).getByLabel("Queue").fill("mail");
  await page.getByLabel("Payload").fill("grüß\ndich");
  await getDialog(page).getByLabel("Id", { exact: true }).fill("@9");
  await clickButton(getDialog(page), "Add job");
  await getDialog(page).getByRole("alert").waitFor();
  await getDialog(page).getByLabel("Id", { exact: true }).fill("hello");
  await clickButton(getDialog(page), "Add job");

  await clickButton(page, "Pause");
  await waitForText(page, "This queue is paused");
  assert.deepEqual(call("JOB.TAKE", "QUEUES", "mail"), []);
  assert.equal(call("JOB.GET", "mail", "hello").payload, "grüß\ndich");
  await clickButton(page, "Resume");
  await waitForText(page, "Waiting for workers");

  await clickLink(page, "hello");
  await clickButton(page, "Edit");
  await getDialog(page).getByLabel("Payload").fill("fixed");
  await clickButton(page, "Save");
  await clickButton(page, "Cancel");
  await clickButton(page, "Cancel job");
  await waitForText(page, "Retry");
  await clickButton(page, "Delete");
  await clickButton(getDialog(page), "Close");
  const { state, payload } = call("JOB.GET", "mail", "hello");
  assert.deepEqual([state, payload], ["cancelled", "fixed"]);
  await clickButton(page, "Delete");
  await clickButton(page, "Delete job");
  await waitForText(page, "There is no such job");
});

test("thousands of jobs are paged, redriven and purged after confirmation", async (t) => {
  const { url, call, runScript } = await startServer(t);
  runScript(`for n = 1, 2500 do
    redis.call("JOB.ADD", "q", n)
    local job = redis.call("JOB.TAKE", "QUEUES", "q")[1]
    redis.call("JOB.FAIL", "q", job[2], string.format("%d", job[3]), "no", "FATAL")
  end`);
  const page = await openPage(t, browser, `${url}#/queue?name=q`);
  await waitForText(page, "@2500");
  await clickButton(page, "Next");
  await waitForText(page, "@2450");
  await clickButton(page, "Retry all");
  await clickButton(page, "Retry jobs");
  await waitForText(page, "Retried 2,500 jobs.");

  await page.getByRole("button", { name: "Ready 2,500" }).click();
  await clickButton(page, "Delete all ready");
  await waitForText(page, "Delete 2,500 ready jobs?");
  const lateJobId = call("JOB.ADD", "q", "arrived meanwhile");
  assert.equal(call("QUEUE.STATS", "q").ready, 2501);
  await clickButton(page, "Delete jobs");
  await waitForText(page, "Deleted 2,500 jobs.");
  assert.deepEqual(
    call("JOB.LIST", "q", "ready")[1].map((job) => job.id),
    [lateJobId],
  );
});

test("a schedule can be set and deleted, in another database", async (t) => {
  const { url, runScript } = await startServer(t);
  runScript('redis.call("SELECT", 3) redis.call("SET", "k", "v")');
  const page = await openPage(t, browser, `${url}#/schedules`);
  await page.getByLabel("Database").selectOption("3");
  await page.waitForURL(/db=3/);
  await clickButton(page, "Add schedule");
  for (const [label, text] of [
    ["Queue", "reports"],
    ["Name", "daily"],
    ["Cron expression", "@yearly"],
  ])
    await getDialog(page).getByLabel(label).fill(text);
  await clickButton(page, "Set schedule");
  await waitForText(page, "@yearly");
  assert.match(
    String(runScript('redis.call("SELECT", 3) return redis.call("QUEUE.LIST")')),
    /reports/,
  );
  await clickButton(page, "Delete");
  await clickButton(page, "Delete schedule");
  await waitForText(page, "No schedules");
});

test("the dashboard works by keyboard, and live updates preserve the focus", async (t) => {
  const { url, call, runScript } = await startServer(t);
  runScript('for n = 100, 220 do redis.call("JOB.ADD", "q" .. n, "x") end');
  const page = await openPage(t, browser, `${url}#/queues`);
  await waitForText(page, "121 queues");
  await clickButton(page, "Next");
  await waitForText(page, "q150");
  await page.keyboard.press("/");
  await page.keyboard.type("219");
  await waitForText(page, /^1 queue$/);
  while (!(await page.locator("a.name:focus").count())) await page.keyboard.press("Tab");
  call("JOB.ADD", "a219", "x");
  await waitForText(page, "a219");
  await page.keyboard.press("Enter");
  await page.getByRole("heading", { name: "q219" }).waitFor();
});

test("no page overflows a 360 px viewport", async (t) => {
  const { url, call } = await startServer(t);
  const longName = "n".repeat(200);
  call("JOB.ADD", longName, longName, "ID", longName);
  call("CRON.SET", longName, longName, "@yearly", longName);
  const page = await openPage(t, browser, url, { viewport: { width: 360, height: 700 } });
  const [nameQuery, job] = [`?name=${longName}`, `job?queue=${longName}&id=${longName}`];
  for (const path of [
    "",
    "queues",
    `queue${nameQuery}`,
    job,
    "schedules",
    `channel${nameQuery}`,
    "keys",
  ]) {
    await page.goto("about:blank");
    await page.goto(`${url}#/${path}`);
    await waitForText(page, longName);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360, path);
  }
});

test("the dashboard requires credentials and enforces the user's ACL", async (t) => {
  const { url, call } = await startServer(t, "--requirepass", "master");
  call("ACL", "SETUSER", "ada", "on", ">sécret", "%R~mail", "+@read", "+info", "+acl|whoami");
  call("JOB.ADD", "mail", "x");
  call("JOB.ADD", "payroll", "x");
  const page = await openPage(t, browser, `${url}#/queues`);
  await page.getByLabel("User").fill("ada");
  await page.getByLabel("Password").fill("wrong");
  await clickButton(getDialog(page), "Sign in");
  await waitForText(page, "Wrong user or password.");
  await page.getByLabel("Password").fill("sécret");
  await clickButton(getDialog(page), "Sign in");
  await waitForText(page, /^1 queue$/);
  assert.doesNotMatch(
    await page.evaluate(() => JSON.stringify([sessionStorage, localStorage])),
    /cret/,
  );
  await clickLink(page, "mail");
  await clickButton(page, "Pause");
  await waitForText(page, "NOPERM");
  await clickButton(page, "Sign out ada");
  await page.getByLabel("Password").waitFor();
});

test("the HTTP port supports TLS and requires a client certificate", async (t) => {
  const directory = createTemporaryDirectory(t);
  const [keyFile, certificateFile] = [`${directory}/key.pem`, `${directory}/certificate.pem`];
  const request = `req -x509 -newkey ed25519 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1`;
  execFileSync("openssl", [...request.split(" "), "-keyout", keyFile, "-out", certificateFile], {
    stdio: "pipe",
  });
  const { url } = await startServer(
    t,
    ...["--http-tls", "yes", "--tls-key-file", keyFile],
    ...["--tls-cert-file", certificateFile, "--tls-ca-cert-file", certificateFile],
  );
  const [key, cert] = [keyFile, certificateFile].map((file) => fs.readFileSync(file));
  const getMetrics = (options) =>
    once(https.get(`${url}metrics`, { ca: cert, agent: false, ...options }), "response");
  const [response] = await getMetrics({ key, cert });
  assert.match((await response.toArray()).join(""), /^troupe_clients \d/m);
  await assert.rejects(getMetrics({}));
  await assert.rejects(fetch(url.replace("https", "http")));
});
