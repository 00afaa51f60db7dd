// What needs a person: first what waits for them, then what is broken, stuck or over budget.

import { path, request } from "./api.js";
import { approvalCard } from "./calls.js";
import { h } from "./dom.js";
import { age, count, money, printable, sentence } from "./format.js";
import { jobName } from "./jobs.js";
import { ENDINGS, cancelButton, sessionLink } from "./session_list.js";
import { redraw, state } from "./store.js";
import { hasJustRestarted, isBroken, toolButtons, toolLink, toolsByName } from "./tool_list.js";

const DISMISSED = "roost.dismissed";
const DISMISSALS_KEPT = 2000;
const NEAR_THE_CAP = 0.8;
let details = new Map();

const dismissals = () => JSON.parse(localStorage.getItem(DISMISSED) ?? "[]");

export function dismiss(keys) {
  localStorage.setItem(
    DISMISSED,
    JSON.stringify([...dismissals(), ...keys].slice(-DISMISSALS_KEPT)),
  );
  redraw();
}

// Each has a `key`, a `view`, and `isPast` if it is over and can be dismissed.
export function needsAttention() {
  const dismissed = new Set(dismissals());
  const sessions = [...state.sessions.values()];
  const hasStoppedShort = (each) =>
    !each.phase && ["warn", "bad"].includes(ENDINGS[each.stop_reason]?.[0]);
  return [
    ...[...state.approvals.values()].map((each) => ({
      key: each.id,
      view: () => approvalCard(each, { namesSession: true }),
    })),
    ...toolsByName()
      .filter((tool) => isBroken(tool) || hasJustRestarted(tool))
      .map(troubledTool),
    ...sessions.filter((each) => each.stalled).map(stalledSession),
    ...spending(state.daemon),
    ...sessions
      .filter(hasStoppedShort)
      .sort((a, b) => b.last_used.localeCompare(a.last_used))
      .map(endedSession),
    ...[...state.jobs.values()].filter((job) => job.state === "failed").map(failedJob),
  ].filter(({ key }) => !dismissed.has(key));
}

function item(key, tone, { subject, what, when, buttons, output, isPast }) {
  const view = () =>
    h(
      `article.item.${tone}`,
      { key },
      h(
        "header",
        h("strong", subject),
        h("span", what),
        when && h("small", `${age(when)} ago`),
        h(
          ".actions",
          buttons?.(),
          isPast && h("button", { onclick: () => dismiss([key]) }, "Dismiss"),
        ),
      ),
      output?.() && h("pre", printable(output())),
    );
  return { key, view, isPast };
}

function troubledTool(tool) {
  const restarted = `${tool.state === "running" ? "is back" : "is coming back"}, after ${count(tool.restarts, "restart")}`;
  return item(`tool ${tool.id}`, isBroken(tool) ? "bad" : "warn", {
    subject: toolLink(tool),
    what: isBroken(tool) ? printable(tool.reason) : restarted,
    buttons: () => toolButtons(tool),
    output: () => tool.last_output?.trim().split("\n").slice(-3).join("\n"),
  });
}

function stalledSession(session) {
  const source = session.phase === "tool" ? "its call" : "the model";
  return item(`stalled ${session.session_id}`, "warn", {
    subject: sessionLink(session),
    what: `has had nothing from ${source} for ${age(session.last_progress)}`,
    buttons: () => cancelButton(session),
  });
}

function spending({ cost_today_usd: spent, max_daily_cost_usd: cap }) {
  if (!cap || spent < NEAR_THE_CAP * cap) return [];
  const subject = h("a", { href: "#/spend" }, "Today's spend");
  const what = `is ${money(spent)} of the cap of ${money(cap)}${spent >= cap ? ", so agents stop" : ""}`;
  return [item("cap", spent >= cap ? "bad" : "warn", { subject, what })];
}

function endedSession(session) {
  const key = `${session.session_id} ${session.last_used}`;
  const [tone, words] = ENDINGS[session.stop_reason];
  return item(key, tone, {
    subject: sessionLink(session),
    what: session.stop_reason === "error" ? "failed" : `ended early: ${words.toLowerCase()}`,
    when: session.last_used,
    output: () => whyItEnded(session),
    isPast: true,
  });
}

// It is kept with the last message, which is fetched only for an item that is shown.
function whyItEnded({ session_id: id, last_used: version }) {
  if (details.get(id)?.version !== version) {
    const detail = { version, text: null };
    details = new Map([...details].filter(([each]) => state.sessions.has(each))).set(id, detail);
    request("GET", path`/v1/sessions/${id}`)
      .then(({ message_count: total }) =>
        request("GET", path`/v1/sessions/${id}/messages?offset=${total - 1}`),
      )
      .then(({ data }) => ((detail.text = data[0]?.stop_detail), redraw()))
      .catch(() => {}); // The session's own page has it too.
  }
  return details.get(id).text;
}

function failedJob(job) {
  const subject = h("a", { href: "#/jobs" }, jobName(job));
  return item(job.id, "bad", {
    subject,
    what: "failed",
    when: job.ended_at,
    output: () => sentence(job.detail),
    isPast: true,
  });
}
