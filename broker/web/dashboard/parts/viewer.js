// Shows bytes as JSON, text or hex.

import { formatHexDump, toText } from "../bytes.js";
import { h } from "../dom.js";
import { formatBytes } from "../format.js";
import { renderChoices } from "./widgets.js";

const JSON_TOKEN = /"(?:[^"\\]|\\.)*"|\{\s*\}|\[\s*\]|[{}[\],:]|[^\s{}[\],:"]+/g;
const MAX_INDENT_DEPTH = 20;
/** Longer JSON is shown without syntax highlighting. */
const MAX_HIGHLIGHTED_TOKENS = 5000;

function isJson(text) {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

/** Changes only whitespace, as parsing would round large numbers and reorder or drop fields. */
function formatJson(json) {
  const tokens = json.match(JSON_TOKEN);
  let depth = 0;
  const makeLineBreak = (depthChange) =>
    `\n${"  ".repeat(Math.min((depth += depthChange), MAX_INDENT_DEPTH))}`;
  const parts = tokens.map((token, index) => {
    if (token === "{" || token === "[") return token + makeLineBreak(1);
    if (token === "}" || token === "]") return makeLineBreak(-1) + token;
    if (token === ",") return token + makeLineBreak(0);
    if (token === ":") return ": ";
    if (tokens.length > MAX_HIGHLIGHTED_TOKENS) return token;
    const kind = tokens[index + 1] === ":" ? "name" : token[0] === '"' ? "string" : "literal";
    return h(`span.json-${kind}`, token);
  });
  return tokens.length > MAX_HIGHLIGHTED_TOKENS ? parts.join("") : parts;
}

/** Renders a card for the first `bytes` of a `fullSize` value. The format is a page parameter. */
export function renderViewer(page, title, bytes, fullSize = bytes.length, ...actions) {
  const isTruncated = bytes.length < fullSize;
  const text = toText(bytes, isTruncated);
  const formatters = new Map();
  if (text !== null && isJson(text)) formatters.set("JSON", () => formatJson(text));
  if (text !== null) formatters.set("Text", () => text);
  formatters.set("Hex", () => formatHexDump(bytes));
  const parameter = title.toLowerCase();
  const format = formatters.has(page.params[parameter])
    ? page.params[parameter]
    : [...formatters.keys()][0];
  const formatChoices = [...formatters.keys()].map((name) => [name, name]);
  return h(
    "section.card",
    { key: title, "aria-label": title },
    h(
      "header.toolbar",
      h("h2", title),
      h(
        "span.muted.grow",
        isTruncated
          ? `the first ${formatBytes(bytes.length)} of ${formatBytes(fullSize)}`
          : fullSize > 0
            ? formatBytes(fullSize)
            : "empty",
      ),
      actions,
      renderChoices("segments", "Show as", formatChoices, format, (name) =>
        page.update({ [parameter]: name }),
      ),
    ),
    bytes &&
      h(`pre.${format === "Hex" ? "unwrapped" : ""}`, { tabindex: 0 }, formatters.get(format)()),
  );
}
