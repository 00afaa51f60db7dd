// Sessions as rows, and the view that lists them all.

import { path, request } from "./api.js";
import { h } from "./dom.js";
import { age, money, printable, shortId } from "./format.js";
import { redraw, state, whileWatched } from "./store.js";
import { action, badge, command, empty, heading, pager, table } from "./widgets.js";

const SEARCHED = 500;

const PHASES = {
  storing: "Starting",
  queued: "Starting",
  loading: "Loading model",
  summarising: "Summarising",
  waiting: "Thinking",
  streaming: "Writing",
  tool: "Using tools",
  ending: "Ending",
};

export const ENDINGS = {
  completed: ["quiet", "Done"],
  cancelled: ["quiet", "Cancelled"],
  max_turns: ["warn", "Turn limit"],
  max_tokens: ["warn", "Token limit"],
  budget: ["warn", "Stopped at a cap"],
  interrupted: ["warn", "Interrupted"],
  error: ["bad", "Failed"],
};

export const isBusy = (session) => Boolean(session.phase || session.background_commands);
export const sessionLink = (session) =>
  h("a", { href: path`#/sessions/${session.session_id}` }, printable(session.name));

export function sessionBadge(session) {
  if (session.phase === "approval") return badge("warn", "Needs you");
  if (session.stalled) return badge("warn", "Stalled");
  if (session.phase) return badge("busy", PHASES[session.phase]);
  if (session.background_commands) return badge("busy", "In background");
  return badge(...(ENDINGS[session.stop_reason] ?? ["quiet", "Idle"]));
}

export function cancelButton(session) {
  const body = { session_id: session.session_id, all: true };
  const cancel = () => request("POST", "/v1/cancel", { body });
  const look = { kind: "danger", about: session.name };
  return isBusy(session) && action("Cancel", `cancel ${session.session_id}`, cancel, look);
}

// Busy ones by name, or rows would change places under the pointer at each step.
export function byUrgency(a, b) {
  const rank = (each) => (each.phase === "approval" || each.stalled ? 2 : Number(isBusy(each)));
  const byName = () => a.name.localeCompare(b.name) || a.session_id.localeCompare(b.session_id);
  return rank(b) - rank(a) || (isBusy(a) ? byName() : b.last_used.localeCompare(a.last_used));
}

function about(session) {
  const folder = (session.workspace ?? session.cwd).split("/").at(-1);
  const parts = [
    shortId(session.session_id),
    folder !== session.session_id && folder,
    session.model,
  ];
  return [...parts, session.queued && `${session.queued} queued`].filter(Boolean).join(" · ");
}

export function sessionTable(sessions, { isBrief } = {}) {
  const columns = [
    ["Session", (each) => [sessionLink(each), !isBrief && h("small", about(each))], "main"],
    ["State", sessionBadge],
    !isBrief && ["Turns", (each) => each.turns, "number wide"],
    ["Cost", (each) => money(each.cost_usd), "number wide"],
    ["Last activity", (each) => age(each.last_progress), "number wide"],
    [h("span.unseen", "Actions"), cancelButton, "buttons"],
  ];
  return table(columns.filter(Boolean), sessions, (each) => each.session_id);
}

export const newSessionLink = () => h("a.button.primary", { href: "#/new" }, "New session");

export function sessionsView(_, signal) {
  let [search, stored, searching] = ["", null, null];
  const page = pager();

  // The live list has only the last day's.
  function find(text) {
    searching?.abort();
    [search, searching] = [text.trim(), new AbortController()];
    whileWatched(AbortSignal.any([signal, searching.signal]), 10_000, async (signal) => {
      const url = path`/v1/agent/status?latest=1&limit=${SEARCHED}&search=${search}`;
      stored = (await request("GET", url, { signal })).agents;
    });
    redraw();
  }
  find("");

  let live = state.sessions.size;
  return () => {
    if (state.sessions.size < live) find(search); // One may have been deleted.
    live = state.sessions.size;
    const all = new Map([
      ...(stored ?? []).map((each) => [each.session_id, each]),
      ...state.sessions,
    ]);
    const matches = (each) =>
      `${each.session_id} ${each.name}`.toLowerCase().includes(search.toLowerCase());
    const found = [...all.values()].filter(matches).sort(byUrgency);
    const input = {
      type: "search",
      id: "search",
      placeholder: "Search by name or id",
      "aria-label": "Search",
    };
    const nothing = search
      ? empty("No session matches")
      : empty("No sessions yet", [
          "Start one here, or with ",
          command("roost chat"),
          " in a project's folder.",
        ]);
    return [
      heading(
        "Sessions",
        h("input", { ...input, oninput: ({ target }) => find(target.value) }),
        newSessionLink(),
      ),
      h("div", found.length ? page(found, sessionTable) : stored && nothing),
      stored?.length === SEARCHED &&
        h("p.hint", `Older sessions than the latest ${SEARCHED} are found by a search.`),
    ];
  };
}
