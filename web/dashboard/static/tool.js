// One tool: its figures, its log, and its functions.

import { path, request } from "./api.js";
import { h } from "./dom.js";
import { age, printable, sentence } from "./format.js";
import { functionForm } from "./function_form.js";
import { state, whileWatched } from "./store.js";
import { FIGURES, figure, isBroken, toolBadge, toolButtons } from "./tool_list.js";
import { empty, facts, heading, notice, section } from "./widgets.js";

const LOG_KEPT = 200_000;
const PIECES_KEPT = 2000;

export function toolView(id, signal) {
  let parts = null;

  // They last as long as the tool does, since another may be added under its name.
  function makeParts() {
    const gone = new AbortController();
    const either = AbortSignal.any([signal, gone.signal]);
    return { gone, log: followLog(id, either), form: functionForm(id, either) };
  }

  return () => {
    const tool = state.tools.get(id);
    if (!tool) {
      parts?.gone.abort();
      parts = null;
      return [
        heading(id),
        empty("There is no such tool", h("a", { href: "#/tools" }, "See the others")),
      ];
    }
    const { log, form } = (parts ??= makeParts());
    const chart = (name) => {
      const [value, line] = figure(name, id);
      return h(".tile", h("span", name), h("strong", value), line);
    };
    return [
      heading(tool.alias, toolBadge(tool), toolButtons(tool)),
      facts([
        ["Id", tool.id === tool.alias ? null : tool.id],
        ["Protocol", tool.protocol],
        ["Pid", tool.pid],
        ["Up", tool.started_at && age(tool.started_at)],
        ["Restarts", tool.restarts],
      ]),
      tool.reason && notice(isBroken(tool) ? "bad" : "quiet", sentence(printable(tool.reason))),
      h(".tiles", Object.keys(FIGURES).map(chart)),
      section("Log", null, h("pre.log.card", { "data-follows": true, tabindex: 0 }, log() ?? "")),
      tool.has_functions && section("Try a function", null, form(tool)),
    ];
  };
}

// In pieces that stay as they are, so that new output does not undo a selection.
function followLog(id, signal) {
  let [pieces, cursor, daemon] = [null, "", null];
  whileWatched(signal, 150, async (signal) => {
    if (daemon !== state.daemon.started_at) cursor = "";
    const asked = state.daemon.started_at;
    const page = await request("GET", path`/v1/tools/${id}/logs?wait=1&cursor=${cursor}`, {
      signal,
    });
    if (page.gap || !cursor) pieces = [];
    [cursor, daemon] = [page.cursor, asked];
    if (page.output) pieces.push({ cursor, text: printable(page.output.slice(-LOG_KEPT)) });
    let length = pieces.reduce((sum, { text }) => sum + text.length, 0);
    while (pieces.length > PIECES_KEPT || length - pieces[0]?.text.length > LOG_KEPT) {
      length -= pieces.shift().text.length;
    }
  });
  return () => {
    if (pieces?.length === 0) return h("span.hint", "It has written nothing.");
    return pieces?.map(({ cursor, text }) => h("span", { key: cursor }, text));
  };
}
