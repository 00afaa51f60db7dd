// The supervision tree.

import { path, request } from "./api.js";
import { h } from "./dom.js";
import { bytes, duration, percent, printable, sentence, shortId } from "./format.js";
import { sessionBadge } from "./session_list.js";
import { state, whileWatched } from "./store.js";
import { toolBadge } from "./tool_list.js";
import { changing, heading, pager, table } from "./widgets.js";

const INTERVAL = 1000;

export function treeView(_, signal) {
  let root = null;
  const toggled = new Set();
  const page = pager(300);
  whileWatched(
    signal,
    INTERVAL,
    async (signal) => (root = await request("GET", "/v1/tree", { signal })),
  );

  function* rows(node, key, depth) {
    // Of many tools or sessions, the sums are enough at first.
    const isOpen = (node.kind === "task") !== toggled.has(key);
    yield { ...node, key, depth, isOpen };
    const seen = new Map();
    for (const child of isOpen ? node.children : []) {
      const name = child.id ?? child.pid ?? child.name;
      seen.set(name, (seen.get(name) ?? 0) + 1);
      yield* rows(child, `${key}/${name}#${seen.get(name)}`, depth + 1);
    }
  }

  function branch(row) {
    const onclick = changing(() =>
      toggled.has(row.key) ? toggled.delete(row.key) : toggled.add(row.key),
    );
    const toggle = h("button.toggle", {
      onclick,
      "aria-expanded": row.isOpen,
      "aria-label": nameOf(row),
    });
    const others = row.kind === "process" && row.processes > 1 && ` and ${row.processes - 1} more`;
    return h(
      ".branch",
      { "--depth": row.depth },
      row.children.length ? toggle : h("span.toggle"),
      row.id
        ? h("a", { href: path`#/${`${row.kind}s`}/${row.id}` }, nameOf(row))
        : h("span", nameOf(row)),
      h("small", row.pid ? ["pid ", row.pid, others] : printable(row.reason ?? "")),
    );
  }

  const columns = [
    ["Name", branch, "main"],
    ["State", stateOf],
    [
      "Up",
      (row) => (row.uptime_seconds == null ? "" : duration(row.uptime_seconds)),
      "number wide",
    ],
    ["Restarts", (row) => row.restarts || "", "number wide"],
    ["CPU", (row) => row.processes > 0 && percent(row.cpu_percent), "number wide"],
    ["Memory", (row) => row.processes > 0 && bytes(row.memory_bytes), "number"],
  ];
  const show = (shown) =>
    h(
      ".tree",
      table(columns, shown, (row) => row.key),
    );
  return () => [heading("Supervision tree"), root && page([...rows(root, "", 0)], show)];
}

function nameOf({ kind, id, name }) {
  return printable(kind === "session" ? (state.sessions.get(id)?.name ?? shortId(id)) : name);
}

function stateOf(row) {
  if (row.kind === "session") return sessionBadge(state.sessions.get(row.id) ?? {});
  return row.kind !== "tool" && row.state === "running"
    ? h("span.hint", sentence(row.state))
    : toolBadge(row);
}
