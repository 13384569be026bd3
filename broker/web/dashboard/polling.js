// Periodic polling, suspended while the tab is hidden or updates are paused.

const INTERVAL_MS = 1000;
const MAX_INTERVAL_MS = 10_000;
/** The interval is at least this multiple of a task's duration, which bounds the server load. */
const BACKOFF_FACTOR = 10;

const pollers = new Set();
let paused = false;

export const isPaused = () => paused;

export function refreshAll() {
  for (const runPoller of pollers) runPoller();
}

export function setPaused(value) {
  paused = value;
  if (!paused) refreshAll();
}

document.addEventListener("visibilitychange", () => document.hidden || paused || refreshAll());

/**
 * Repeats `task`, which must not throw, until `signal` aborts. Returns a function that runs it
 * immediately.
 */
export function startPolling(task, signal) {
  let timer;
  let isRunning = false;
  let isRerunRequested = false;
  let runCount = 0;
  async function runTask() {
    clearTimeout(timer);
    isRerunRequested = isRunning;
    if (isRunning || signal?.aborted) return;
    isRunning = true;
    const start = performance.now();
    await task();
    isRunning = false;
    if (isRerunRequested) return runTask();
    const backoffMs = Math.min((performance.now() - start) * BACKOFF_FACTOR, MAX_INTERVAL_MS);
    timer = setTimeout(
      () => paused || document.hidden || runTask(),
      // Rates need two samples, so there is no backoff after the first run.
      signal && ++runCount > 1 ? Math.max(backoffMs, INTERVAL_MS) : INTERVAL_MS,
    );
  }
  pollers.add(runTask);
  signal?.addEventListener("abort", () => pollers.delete(runTask));
  queueMicrotask(runTask);
  return runTask;
}
