// Modal dialogs and toast notifications.

import { AuthenticationError, signIn } from "../api.js";
import { h, patchChildren } from "../dom.js";
import { formatCount } from "../format.js";
import { refreshAll } from "../polling.js";
import { renderButton, renderNotice } from "./widgets.js";

const TOAST_DURATION_MS = { success: 4000, error: 10_000 };

function showToast(tone, message) {
  const toast = renderNotice(tone, message);
  document.getElementById("toasts").append(toast);
  setTimeout(() => toast.remove(), TOAST_DURATION_MS[tone]);
}

/** Runs `action`, shows its result or error as a toast, and refreshes the page. */
export async function runAction(action) {
  try {
    showToast("success", await action());
  } catch (error) {
    showToast("error", error.message);
  }
  refreshAll();
}

export const renderField = (
  label,
  name,
  { tag = "input", wide = false, text, ...attributes } = {},
) =>
  h(`label.field.${wide ? "wide" : ""}`, h("span", label), h(tag, { name, ...attributes }, text));

/**
 * Shows a modal form until `submit(values, reportProgress)` succeeds or the user closes it. An
 * error is shown in the form, which keeps its input. `reportProgress(done, total)` returns false
 * once the form is closed.
 */
export function showDialog({ title, body, action, danger = false, required = false, submit }) {
  const status = h("div", { role: "alert" });
  const confirmButton = h(`button.${danger ? "danger" : "primary"}`, action);
  const dismissButton = !required && renderButton("Close", () => dialog.close());
  const reportProgress = (done, total) => {
    patchChildren(
      status,
      h("progress", { value: done, max: total }),
      `${formatCount(done)} of ${formatCount(total)}`,
    );
    dismissButton.textContent = "Stop";
    return dialog.open;
  };
  async function onsubmit(event) {
    event.preventDefault();
    confirmButton.disabled = true;
    try {
      const message = await submit(Object.fromEntries(new FormData(event.target)), reportProgress);
      if (message) showToast("success", message);
      dialog.close();
    } catch (error) {
      if (dialog.open) patchChildren(status, renderNotice("error", error.message));
      else showToast("error", error.message);
    }
    confirmButton.disabled = false;
    refreshAll();
  }
  const dialog = h(
    `dialog.${required ? "opaque" : ""}`,
    { "aria-label": title },
    h(
      "form",
      { onsubmit },
      h("h2", title),
      body,
      status,
      h("footer.row", dismissButton, confirmButton),
    ),
  );
  dialog.oncancel = (event) => required && event.preventDefault();
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.remove())));
}

export const showSignInDialog = (required) =>
  showDialog({
    title: "Sign in to Troupe",
    body: [
      h("p.muted", "Use the same credentials as any client of this server."),
      renderField("User", "user", { placeholder: "default", autocomplete: "username" }),
      renderField("Password", "password", {
        type: "password",
        autocomplete: "current-password",
        autofocus: true,
      }),
    ],
    action: "Sign in",
    required,
    submit: ({ user, password }) =>
      signIn(user, password).catch((error) => {
        throw error instanceof AuthenticationError ? new Error("Wrong user or password.") : error;
      }),
  });
