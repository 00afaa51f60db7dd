// The pieces that several views share.

import { h } from "./dom.js";
import { count, sentence } from "./format.js";
import { hasJustArrived } from "./steady.js";
import { SAMPLES_KEPT, now, redraw, state } from "./store.js";

const TOAST_TIME = 12000;
const SAMPLE_INTERVAL = 2000;
const PAGE = 100;
const underWay = new Set();
let failure = null;

// `tone` is "good", "busy", "warn", "bad" or "quiet". The word carries the meaning, not the colour.
export const badge = (tone, text) => h(`span.badge.${tone}`, text);
export const command = (text) => h("code.command", text);
export const notice = (tone, ...content) => h(`p.notice.${tone}`, content);
export const empty = (title, ...advice) =>
  h(
    ".empty",
    h("h3", title),
    advice.map((each) => h("p", each)),
  );
export const facts = (pairs) =>
  h(
    "dl.facts",
    pairs.map(([name, value]) => value != null && h("div", h("dt", name), h("dd", value))),
  );

export function heading(title, ...aside) {
  return h("header.heading", h("h1", { tabindex: -1 }, title), h(".aside", aside));
}

export function section(title, aside, ...content) {
  return h("section", { "aria-label": title }, h("header", h("h2", title), aside), content);
}

// A handler that changes what is shown.
export const changing = (change) => (event) => {
  change(event);
  redraw();
};

// Runs `work` once at a time for each `id`, and shows why it failed, if it does.
export async function attempt(id, work) {
  if (underWay.has(id)) return;
  underWay.add(id);
  failure = null;
  redraw();
  try {
    await work();
  } catch (error) {
    failure = { message: error.message, at: performance.now() };
  } finally {
    underWay.delete(id);
    redraw();
  }
}

export const isUnderWay = (id) => underWay.has(id);

// Not `disabled`, which would throw away the keyboard's place.
export function action(label, id, work, { kind, about } = {}) {
  const identity = `${label} ${id}`;
  const isOff = () => state.link !== "live" || underWay.has(id) || hasJustArrived(identity);
  const isSecondClick = (event) => event.detail > 1;
  const attributes = {
    type: "button",
    class: kind,
    "data-action": identity,
    "aria-label": about && `${label} ${about}`,
    "aria-disabled": isOff(),
    "aria-busy": underWay.has(id),
    onclick: (event) => isOff() || isSecondClick(event) || attempt(id, work),
  };
  return h("button", attributes, label);
}

export function toast() {
  const isShown = failure && performance.now() - failure.at < TOAST_TIME;
  const dismiss = changing(() => (failure = null));
  const content = () => [
    h("pre", sentence(failure.message)),
    h("button", { onclick: dismiss }, "Dismiss"),
  ];
  return h("div", { role: "alert" }, isShown && h(".toast", content()));
}

// A column is its heading, the function that makes its cell, and its classes.
export function table(columns, rows, keyOf) {
  const cells = (row) => columns.map(([, cell, kind]) => h("td", { class: kind }, cell(row)));
  return h(
    ".card",
    h(
      "table",
      h(
        "thead",
        h(
          "tr",
          columns.map(([name, , kind]) => h("th", { class: kind, scope: "col" }, name)),
        ),
      ),
      h(
        "tbody",
        rows.map((row) => h("tr", { key: keyOf(row) }, cells(row))),
      ),
    ),
  );
}

// Shows the start of a long list, and more of it on request.
export function pager(first = PAGE) {
  let most = first;
  return (rows, show) => {
    const more = changing(() => (most += PAGE));
    const hidden = rows.length - most;
    const button =
      hidden > 0 &&
      h("button.more", { onclick: more }, `Show ${count(Math.min(hidden, PAGE), "more row")}`);
    return [show(rows.slice(0, most)), button];
  };
}

export function progress(fraction, label, tone = "busy") {
  const value = fraction == null ? null : Math.round(100 * Math.min(fraction, 1));
  const attributes = { role: "progressbar", "aria-label": label, "aria-valuenow": value };
  return h(`.progress.${tone}`, attributes, h("div", { "--width": `${value ?? 100}%` }));
}

// The last few minutes of one figure. The line breaks where nothing was sampled.
export function sparkline(history = [], field, floor, label) {
  const span = SAMPLES_KEPT * SAMPLE_INTERVAL;
  const end = history.at(-1)?.at ?? now();
  const recent = history.filter((sample) => end - sample.at <= span);
  const width = Math.max(end - (recent[0]?.at ?? end), span / 6);
  const top = Math.max(floor, ...recent.map((sample) => 1.2 * (sample[field] ?? 0)));
  const runs = [];
  recent.forEach((sample, place) => {
    const previous = recent[place - 1];
    if (sample[field] == null) return;
    if (previous?.[field] == null || sample.at - previous.at > 3 * SAMPLE_INTERVAL) runs.push([]);
    runs.at(-1).push([100 - (100 * (end - sample.at)) / width, 29 - (28 * sample[field]) / top]);
  });
  const line = (points) => `M${points[0]}L${points.join("L")}`;
  const area = (points) => `${line(points)}V30H${points[0][0]}Z`;
  return h(
    "svg.sparkline",
    { viewBox: "0 0 100 30", preserveAspectRatio: "none", role: "img", "aria-label": label },
    h("path.area", { d: runs.map(area).join("") }),
    h("path.line", { d: runs.map(line).join("") }),
  );
}
