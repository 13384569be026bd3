import { callBatch, ignoreErrorReply, streamMessages } from "../api.js";
import { toDisplayText, toGlob } from "../bytes.js";
import { h, patchChildren } from "../dom.js";
import { formatCount, pluralize, formatTime } from "../format.js";
import { Pager, scanPage } from "../parts/paging.js";
import {
  CONNECTION_COLUMNS,
  renderBadge,
  renderButton,
  renderCard,
  renderChoices,
  renderEmptyState,
  renderHeading,
  renderLink,
  renderLookupForm,
  formatName,
  renderSearchBox,
  renderTable,
} from "../parts/widgets.js";
import { makeHref } from "../route.js";
import { getServerTime } from "../samples.js";

const MAX_MESSAGES = 200;
const MAX_SUBSCRIBERS = 50;

/** The title and the subscribe command of each channel kind. */
const KINDS = new Map([
  ["channel", ["Channels", "SUBSCRIBE"]],
  ["pattern", ["Patterns", "PSUBSCRIBE"]],
  ["shardchannel", ["Shard channels", "SSUBSCRIBE"]],
]);

const getChannelKind = ({ params }) => (KINDS.has(params.kind) ? params.kind : "channel");

export function openChannelsPage(page) {
  const [tabs, list] = [h("div"), h("div")];
  const listen = (name) =>
    (location.hash = makeHref("/channel", {
      name,
      kind: name.includes("*") ? "pattern" : getChannelKind(page),
    }));
  const search = renderSearchBox("Filter by name", page.params.filter, (filter) =>
    page.update({ filter }),
  );
  page.view.append(
    renderHeading("Channels", { description: "A channel exists while it has subscribers." }),
    renderCard(
      "",
      tabs,
      h(
        "div.toolbar",
        search,
        h("span.grow"),
        renderLookupForm("Any channel or pattern", "Listen", listen),
      ),
      list,
    ),
  );
  const pager = new Pager(page);

  return async () => {
    const kind = getChannelKind(page);
    const kindChoices = [...KINDS].map(([kindName, [title]]) => [kindName, title]);
    patchChildren(
      tabs,
      renderChoices("tabs", "Kind", kindChoices, kind, (selected) =>
        page.update({ kind: selected }),
      ),
    );
    const { items, next, isSearching } = await scanPage(
      pager,
      ["ACTOR", "SCAN", kind],
      ["MATCH", toGlob(page.params.filter)],
    );
    const columns = [
      {
        title: "Name",
        classes: "wide",
        renderCell: ({ name }) => renderLink(name, "/channel", { name, kind }),
      },
      {
        title: "Subscribers",
        classes: "number",
        renderCell: (actor) => formatCount(actor.subscribers),
      },
      {
        title: "Restarts",
        classes: "number.desktop-only",
        renderCell: (actor) => formatCount(actor.restarts),
      },
    ];
    const emptyState = isSearching
      ? renderEmptyState("Searching…")
      : renderEmptyState(
          "No subscribers",
          "You can still listen to any channel. This pattern shows what happens to every job:",
          "__queue__:*",
        );
    items.sort((a, b) => a.name.localeCompare(b.name));
    patchChildren(
      list,
      renderTable(columns, items, ({ name }) => name, emptyState),
      pager.renderControls(next),
    );
  };
}

/** Renders a card that stays subscribed until the user stops it or leaves the page. */
function renderLiveTail(page, kind, name) {
  const element = h("section.card");
  let [messages, serial, subscription, errorMessage, renderTimer] = [[], 0];

  const columns = [
    { title: "Time", classes: "code.muted", renderCell: ({ time }) => formatTime(time) },
    kind === "pattern" && {
      title: "Channel",
      classes: "id",
      renderCell: ({ channel }) => formatName(channel),
    },
    {
      title: "Message",
      classes: "wide.wrapped.code",
      renderCell: ({ payload, size }) => [
        toDisplayText(payload, size > payload.length),
        size > payload.length && "…",
      ],
    },
  ];
  function renderMessages() {
    renderTimer = undefined;
    const skippedText =
      messages[0]?.skipped > 0 && `${pluralize(messages[0].skipped, "message")} skipped to keep up`;
    patchChildren(
      element,
      h(
        "header.toolbar",
        h("h2", "Messages"),
        subscription ? renderBadge("Listening", "success") : renderBadge("Stopped", "neutral"),
        h("span.grow.muted", errorMessage ?? skippedText),
        renderButton("Clear", () => renderMessages((messages = []))),
        subscription
          ? renderButton("Stop", () => subscription.abort(), { icon: "pause" })
          : renderButton("Listen", listen, { icon: "play" }),
      ),
      renderTable(
        columns,
        messages,
        (message) => message.serial,
        renderEmptyState(
          "No messages yet",
          "They appear here as they are published, latest first.",
        ),
      ),
    );
  }
  async function listen() {
    const abortController = new AbortController();
    const signal = AbortSignal.any([abortController.signal, page.signal]);
    try {
      for await (const batch of streamMessages(KINDS.get(kind)[1], name, signal)) {
        [subscription, errorMessage] = [abortController, undefined];
        for (const message of batch)
          messages.unshift({ ...message, time: getServerTime(), serial: serial++ });
        messages.splice(MAX_MESSAGES);
        renderTimer ??= setTimeout(renderMessages, 200);
      }
      errorMessage = "The server ended the subscription.";
    } catch (error) {
      if (!signal.aborted) errorMessage = error.message;
    }
    subscription = undefined;
    renderMessages();
  }
  renderMessages();
  listen();
  return element;
}

export function openChannelPage(page) {
  const { name = "" } = page.params;
  const kind = getChannelKind(page);
  page.setTitle(formatName(name));
  const [header, subscriberList] = [h("div"), h("div")];
  page.view.append(header, subscriberList, renderLiveTail(page, kind, name));

  return async () => {
    const [actor, subscribers] = await callBatch([
      ["ACTOR", "INFO", kind, name],
      ["ACTOR", "SUBSCRIBERS", kind, name],
    ]);
    const total = ignoreErrorReply(actor)?.subscribers;
    const breadcrumbs = [renderLink(KINDS.get(kind)[0], "/channels", { kind })];
    patchChildren(
      header,
      renderHeading(formatName(name), {
        breadcrumbs,
        badges: total > 0 && renderBadge(pluralize(total, "subscriber"), "neutral"),
      }),
    );
    const shownSubscribers = ignoreErrorReply(subscribers)?.slice(0, MAX_SUBSCRIBERS) ?? [];
    const title =
      shownSubscribers.length < total
        ? `The first ${shownSubscribers.length} subscribers`
        : "Subscribers";
    patchChildren(
      subscriberList,
      shownSubscribers.length > 0 &&
        renderCard(
          title,
          h(
            "div.scroll-y",
            renderTable(CONNECTION_COLUMNS, shownSubscribers, ({ id }) => id),
          ),
        ),
    );
  };
}
