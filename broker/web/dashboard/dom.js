// Creates and updates DOM elements. Strings become text nodes and are never parsed as HTML.

const SVG_TAGS = new Set(["svg", "path", "rect"]);
const HANDLERS = ["onclick", "onchange", "oninput", "onsubmit"];

const toNodes = (children) =>
  children
    .flat(Infinity)
    .filter((child) => child !== null && child !== undefined && child !== false)
    .map((child) => (child instanceof Node ? child : document.createTextNode(child)));

/** Creates an element: `h("td.number", { title }, ...children)`. Attributes are optional. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".").filter(Boolean);
  const element = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  if (classes.length > 0) element.classList.add(...classes);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "key" || HANDLERS.includes(name)) element[name] = value;
    else if (value !== false && value !== undefined)
      element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...toNodes(children));
  return element;
}

function updateNode(oldNode, newNode) {
  if (oldNode.nodeType === Node.TEXT_NODE) {
    if (oldNode.textContent !== newNode.textContent) oldNode.textContent = newNode.textContent;
    return;
  }
  for (const name of oldNode.getAttributeNames())
    if (!newNode.hasAttribute(name)) oldNode.removeAttribute(name);
  for (const { name, value } of newNode.attributes)
    if (oldNode.getAttribute(name) !== value) oldNode.setAttribute(name, value);
  for (const name of HANDLERS) oldNode[name] = newNode[name];
  patchChildren(oldNode, [...newNode.childNodes]);
}

/**
 * Updates the children of `parent`, reusing nodes to preserve the focus, the selection and input
 * values. A node is reused only for the same `key`, so a button under the pointer keeps its target.
 */
export function patchChildren(parent, ...children) {
  const unused = new Set(parent.childNodes);
  const targetNodes = toNodes(children).map((newNode) => {
    for (const oldNode of unused) {
      if (
        oldNode === newNode ||
        (oldNode.nodeName === newNode.nodeName && oldNode.key === newNode.key)
      ) {
        unused.delete(oldNode);
        if (oldNode !== newNode) updateNode(oldNode, newNode);
        return oldNode;
      }
    }
    return newNode;
  });
  for (const oldNode of unused) oldNode.remove();
  targetNodes.forEach((node, index) => {
    if (parent.childNodes[index] !== node)
      parent.insertBefore(node, parent.childNodes[index] ?? null);
  });
}
