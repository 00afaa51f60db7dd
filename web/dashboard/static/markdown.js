// A model's text as elements. The daemon parses it, and only the tags listed here are ever made.

import { request } from "./api.js";
import { h } from "./dom.js";
import { printable } from "./format.js";

const LONGEST = 100_000; // This and the next are the daemon's limits for one request.
const MOST_TEXTS = 200;
const PAUSE = 120;
const RETRY_PAUSE = 2000;
const LONGEST_PAUSE = 5000;
const DEEPEST = 100;
const OPEN_BLOCKS = 2; // More text can still change the last block, and join it to the one before.
const PLAIN_PIECE = 20_000;
const TAGS = new Set("p ul li blockquote em strong s code br hr thead tbody tr".split(" "));

const waiting = new Set();
let isParsing = false;

// While text arrives, only its open blocks are parsed again.
export class Markdown {
  text = "";
  #settled = [];
  #offset = 0;
  #open = null;
  #onChange;

  constructor(onChange) {
    this.#onChange = onChange;
  }

  get unsettled() {
    return this.text.slice(this.#offset);
  }

  append(piece) {
    this.text += piece;
    this.#askFor();
  }

  view() {
    return h(".markdown", this.#settled, this.#open ?? plain(this.unsettled));
  }

  take(source, parsed) {
    const blocks = parsed?.blocks.map(build);
    const definesALink = /^ {0,3}\[.+\]:/m.test(source); // Any block may use it, before or after.
    if (definesALink && this.#offset && this.text.length <= LONGEST) {
      this.#open = [...this.#settled.splice(0), ...(blocks ?? [])];
      this.#offset = 0;
      return this.#askFor();
    }
    const settling = blocks && !definesALink ? blocks.length - OPEN_BLOCKS : 0;
    const hasGrown = this.text.length > this.#offset + source.length;
    if (settling > 0) {
      this.#settled.push(...blocks.splice(0, settling));
      this.#offset += source.split(/(?<=\n|\r(?!\n))/, parsed.lines[settling]).join("").length;
    }
    this.#open = blocks ?? null;
    if (hasGrown) this.#askFor();
    this.#onChange();
  }

  #askFor() {
    if (this.text.length - this.#offset > LONGEST) {
      this.#open = null;
    } else {
      waiting.add(this);
      parseWaiting();
    }
  }
}

async function parseWaiting() {
  if (isParsing) return;
  isParsing = true;
  await null; // So that the messages of one page share a request.
  while (waiting.size) {
    const began = performance.now();
    const batch = takeBatch();
    const body = { texts: batch.map(([, source]) => source) };
    const parsed = await request("POST", "/markdown", { body }).catch((error) => error);
    batch.forEach(([markdown, source], place) => markdown.take(source, parsed[place]));
    const wasUnheard = parsed.status === 0;
    if (wasUnheard) batch.forEach(([markdown]) => waiting.add(markdown));
    // However long the text, the daemon spends a small part of its time on this page.
    const pause = Math.max(wasUnheard ? RETRY_PAUSE : PAUSE, 4 * (performance.now() - began));
    await new Promise((resolve) => setTimeout(resolve, Math.min(pause, LONGEST_PAUSE)));
  }
  isParsing = false;
}

function takeBatch() {
  const batch = [];
  let room = LONGEST;
  for (const markdown of [...waiting].reverse().slice(0, MOST_TEXTS)) {
    const source = markdown.unsettled;
    if (source.length > room && source.length <= LONGEST) continue;
    waiting.delete(markdown);
    if (source.length <= room) {
      batch.push([markdown, source]);
      room -= source.length;
    }
  }
  return batch;
}

// In pieces, so that the browser lays out only the last one again as text arrives.
export function plain(text) {
  const pieces = [];
  for (let start = 0, end; start < text.length; start = end) {
    const lineEnd = text.indexOf("\n", start + PLAIN_PIECE);
    end = lineEnd < 0 ? text.length : lineEnd + 1;
    pieces.push(h(".plain", printable(text.slice(start, end))));
  }
  return pieces;
}

function build(steps) {
  const stack = [{ children: [] }];
  for (const step of steps) {
    if (typeof step === "string") {
      stack.at(-1).children.push(printable(step));
    } else if (step) {
      stack.push({ step, children: [] });
    } else {
      const { step: opening, children } = stack.pop();
      const made = stack.length > DEEPEST ? children : [element(...opening, children)];
      for (const child of made) stack.at(-1).children.push(child);
    }
  }
  return stack[0].children;
}

function element(tag, attribute, children) {
  if (TAGS.has(tag)) return h(tag, children);
  if (/^h[1-6]$/.test(tag)) return h(tag === "h1" || tag === "h2" ? "h2" : "h3", children);
  if (tag === "ol") return h("ol", { start: attribute || null }, children);
  if (tag === "pre") return h("pre", { tabindex: 0 }, children);
  if (tag === "table") return h(".scrolls", { tabindex: 0 }, h("table", children));
  if (tag === "th" || tag === "td")
    return h(tag, { "--align": attribute.split(":")[1] ?? "start" }, children);
  if (tag === "a" && /^(https?|mailto):/i.test(attribute)) {
    const link = {
      href: attribute,
      title: attribute,
      target: "_blank",
      rel: "noopener noreferrer",
    };
    return h("a", link, children);
  }
  return h("span", { title: attribute }, children);
}
