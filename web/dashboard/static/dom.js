// Views describe the page with `h`, and `render` changes only what differs, so that focus, selection
// and typing survive. Text only ever becomes a text node: nothing here can write HTML.

const SVG = "http://www.w3.org/2000/svg";
const shown = new WeakMap();

// `tag` may have classes, as in "a.button". The attributes may be left out.
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const isAttributes = rest[0]?.constructor === Object;
  const { key, ...attributes } = isAttributes ? rest.shift() : {};
  attributes.class = [...classes, attributes.class].filter(Boolean).join(" ") || null;
  return new Element(tag || "div", key, attributes, flatten(rest));
}

class Element {
  constructor(tag, key, attributes, children) {
    Object.assign(this, { tag, key, attributes, children });
  }
}

// An absent child keeps its place, or its later siblings would be made anew when it appears.
function flatten(children) {
  return children.flat(Infinity).map((child) => {
    if (child instanceof Element) return child;
    return child == null || child === false ? "" : String(child);
  });
}

export function render(parent, ...children) {
  patchChildren(parent, flatten(children));
}

function patchChildren(parent, children) {
  const identity = (node, place) =>
    `${node.tag} ${node.key === undefined ? place : `#${node.key}`}`;
  const identities = (nodes) => {
    let place = 0;
    return nodes.map((node) => identity(node, node.key === undefined ? place++ : 0));
  };
  const present = [...parent.childNodes];
  const before = identities(present.map((dom) => shown.get(dom) ?? ""));
  const reusable = new Map(before.map((each, place) => [each, present[place]]));
  const wanted = identities(children).map((each, place) => {
    const dom = reusable.get(each) ?? create(children[place], parent);
    reusable.delete(each);
    return patch(dom, children[place]);
  });

  const kept = new Set(wanted);
  for (const dom of present) if (!kept.has(dom)) dom.remove();
  let next = parent.firstChild;
  for (const dom of wanted) {
    if (dom === next) next = next.nextSibling;
    else parent.insertBefore(dom, next);
  }
}

function create(node, parent) {
  if (typeof node === "string") return document.createTextNode("");
  const isDrawing = node.tag === "svg" || parent.namespaceURI === SVG;
  return isDrawing ? document.createElementNS(SVG, node.tag) : document.createElement(node.tag);
}

function patch(dom, node) {
  const old = shown.get(dom);
  if (old === node) return dom;
  shown.set(dom, node);
  if (typeof node === "string") {
    dom.data = node;
    return dom;
  }
  for (const name of Object.keys({ ...old?.attributes, ...node.attributes })) {
    if (old?.attributes[name] !== node.attributes[name]) set(dom, name, node.attributes[name]);
  }
  patchChildren(dom, node.children);
  return dom;
}

function set(dom, name, value) {
  if (name.startsWith("on")) dom[name] = value;
  else if (name.startsWith("--"))
    dom.style.setProperty(name, value); // The policy bans `style`.
  else if (name.startsWith("aria-") && value != null) dom.setAttribute(name, value);
  else if (value == null || value === false) dom.removeAttribute(name);
  else dom.setAttribute(name, value === true ? "" : value);
}
