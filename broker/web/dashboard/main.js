// The application shell: navigation, settings, authentication and the error banner.

import { AuthenticationError, isSignedIn, ignoreErrorReply, signOut } from "./api.js";
import { toDisplayText } from "./bytes.js";
import { h, patchChildren } from "./dom.js";
import { PAGES } from "./pages.js";
import { showSignInDialog } from "./parts/dialogs.js";
import { renderIcon } from "./parts/icons.js";
import { renderRoleNotice } from "./parts/role.js";
import { renderButton, renderNotice } from "./parts/widgets.js";
import { isPaused, startPolling, setPaused, refreshAll } from "./polling.js";
import { getCurrentDatabase, getCurrentRoute, makeHref } from "./route.js";
import { samples, takeSample } from "./samples.js";

const THEME_STORAGE_KEY = "troupe-theme";
const getElement = (id) => document.getElementById(id);

let pageAbortController = new AbortController();
let user = null;
let isSigningIn = false;

async function signIn(isRequired) {
  if (isSigningIn) return;
  isSigningIn = true;
  await showSignInDialog(isRequired);
  isSigningIn = false;
  refreshAll();
}

function showError(error) {
  if (error instanceof AuthenticationError) return signIn(true);
  patchChildren(getElement("error-banner"), error && renderNotice("error", error.message));
}

function openPage() {
  pageAbortController.abort();
  pageAbortController = new AbortController();
  const { signal } = pageAbortController;
  const { path, params } = getCurrentRoute();
  const pageDefinition = PAGES.find((candidate) => candidate.path === path) ?? PAGES[0];
  const page = {
    params,
    signal,
    view: h("div.stack"),
    setTitle: (title) => (document.title = `${title} · Troupe`),
    update(changes) {
      if (signal.aborted) return;
      page.params = { ...page.params, ...changes };
      history.replaceState(null, "", makeHref(path, page.params));
      page.refresh();
    },
  };
  page.setTitle(pageDefinition.title);
  getElement("page").replaceChildren(page.view);
  const refreshPage = pageDefinition.open(page);
  page.refresh = startPolling(async () => {
    const error = await refreshPage().then(
      () => null,
      (error) => error,
    );
    if (!signal.aborted) showError(error);
  }, signal);
  showNavigation(pageDefinition.parentPath ?? pageDefinition.path);
  showRole();
  showControls();
}

function showNavigation(currentPath) {
  const renderNavigationLink = ({ path, title, icon: name }) =>
    h(
      "a",
      { href: makeHref(path), "aria-current": path === currentPath && "page" },
      renderIcon(name),
      title,
    );
  patchChildren(
    getElement("navigation"),
    PAGES.filter((page) => page.icon).map(renderNavigationLink),
  );
}

function showRole() {
  patchChildren(
    getElement("role"),
    getCurrentRoute().path !== "/nodes" && renderRoleNotice(samples.at(-1) ?? {}),
  );
}

function renderDatabaseSelector() {
  const usedDatabases = Object.keys(samples.at(-1) ?? {}).flatMap(
    (name) => name.match(/^db(\d+)$/)?.[1] ?? [],
  );
  const databases = [...new Set(["0", getCurrentDatabase(), ...usedDatabases])].sort(
    (a, b) => a - b,
  );
  const onchange = ({ target }) => {
    const page = PAGES.find((candidate) => candidate.path === getCurrentRoute().path) ?? PAGES[0];
    location.hash = makeHref(page.parentPath ?? page.path, { db: target.value });
  };
  const renderOption = (db) =>
    h("option", { value: db, selected: db === getCurrentDatabase() }, `Database ${db}`);
  return (
    databases.length > 1 &&
    h(
      "select",
      { key: getCurrentDatabase(), "aria-label": "Database", onchange },
      databases.map(renderOption),
    )
  );
}

function showControls() {
  const root = document.documentElement;
  const { theme } = root.dataset;
  const isDark = theme ? theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  const toggleTheme = () => {
    localStorage.setItem(THEME_STORAGE_KEY, (root.dataset.theme = isDark ? "light" : "dark"));
    dispatchEvent(new Event("theme"));
    showControls();
  };
  const toggleUpdates = () => {
    setPaused(!isPaused());
    showControls();
  };
  const account = isSignedIn()
    ? {
        label: `Sign out ${toDisplayText(user ?? "")}`,
        onClick: () => signOut().finally(() => location.reload()),
      }
    : { label: "Sign in", onClick: () => signIn(false) };
  patchChildren(
    getElement("controls"),
    renderDatabaseSelector(),
    renderButton(isPaused() ? "Updates paused" : "Live", toggleUpdates, {
      classes: isPaused() ? "ghost.stopped" : "ghost.live",
      icon: isPaused() ? "pause" : "dot",
      tooltip: isPaused() ? "Resume updates" : "Pause updates",
    }),
    renderButton(isDark ? "Light theme" : "Dark theme", toggleTheme, {
      classes: "ghost",
      icon: isDark ? "sun" : "moon",
    }),
    renderButton(account.label, account.onClick, { classes: "ghost", icon: "person" }),
  );
}

getElement("skip").onclick = () => getElement("page").focus();

addEventListener("keydown", (event) => {
  const search = document.querySelector("main input[type=search]");
  if (event.key !== "/" || !search || event.target.closest("input, textarea, dialog")) return;
  event.preventDefault();
  search.select();
  search.focus();
});

addEventListener("hashchange", () => {
  openPage();
  getElement("page").focus({ preventScroll: true });
  scrollTo(0, 0);
});

document.documentElement.dataset.theme = localStorage.getItem(THEME_STORAGE_KEY) ?? "";
openPage();
startPolling(async () => {
  // Errors are ignored here; the pages that use the samples report them.
  await takeSample((reply) => (user = ignoreErrorReply(reply))).catch(() => {});
  showRole();
  showControls();
});
