// A model's call: as a step of a transcript, and as a question for a person.

import { path, request } from "./api.js";
import { diff } from "./diff.js";
import { h } from "./dom.js";
import { count, duration, printable, secondsSince, shortId, unambiguous } from "./format.js";
import { state } from "./store.js";
import { action, attempt, badge } from "./widgets.js";

const MAIN_ARGUMENTS = ["command", "pattern", "path"];
const REFUSALS = {
  denied: "Denied",
  declined: "Declined",
  expired: "Expired",
  protected: "Protected",
};
const MARKS = { "+": "ins", "-": "del", " ": "span" };
const FITS_ON_A_CARD = { lines: 12, characters: 400 };
const questions = new WeakMap();

const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value, null, 2));

function gist(given) {
  const main = MAIN_ARGUMENTS.map((name) => given[name]).find((each) => typeof each === "string");
  const text = main ?? (Object.keys(given).length ? JSON.stringify(given) : "");
  return unambiguous(text.slice(0, 300).replace(/\s+/g, " "));
}

// The lines of the change that it makes to a file, if any, and its other arguments.
function takeApart(name, given) {
  const { old_string: before, new_string: after, ...ofEdit } = given;
  const { content, ...ofWrite } = given;
  if (name === "Edit" && typeof before === "string" && typeof after === "string") {
    return [diff(before, after), ofEdit];
  }
  if (name === "Write" && typeof content === "string") {
    return [
      content
        .replace(/\n$/, "")
        .split("\n")
        .map((line) => `+${line}`),
      ofWrite,
    ];
  }
  return [null, given];
}

function argumentList(given) {
  const pair = ([name, value]) => [h("dt", unambiguous(name)), h("dd", unambiguous(asText(value)))];
  return Object.keys(given).length > 0 && h("dl.arguments", Object.entries(given).map(pair));
}

// One element for each run of like lines, since a file may have very many.
function diffView(lines) {
  const runs = [];
  for (const line of lines) {
    if (runs.at(-1)?.[0][0] !== line[0]) runs.push([]);
    runs.at(-1).push(line);
  }
  const text = (run) => unambiguous(run.map((line) => `${line[0]} ${line.slice(1)}`).join("\n"));
  return h(
    "pre.diff",
    { tabindex: 0 },
    runs.map((run) => h(MARKS[run[0][0]], text(run))),
  );
}

export function callView(call, { isWaiting, isCurrent }) {
  const [lines, rest] = takeApart(call.name, call.arguments);
  const { result } = call;
  const isInGist = Object.keys(rest).length === 1 && Object.values(rest)[0] === gist(rest);
  return h(
    "details.call",
    { open: Boolean(lines) && !isWaiting },
    h(
      "summary",
      h("strong", printable(call.name)),
      h("code", { title: gist(rest) }, gist(rest)),
      outcome(result, isWaiting, isCurrent),
    ),
    !(isInGist && gist(rest).length < 60) && argumentList(rest),
    call.raw_arguments != null && h("pre", printable(call.raw_arguments)),
    lines && diffView(lines),
    result && (!lines || result.is_error) && resultView(result),
  );
}

export function resultView({ content, is_error: isError }) {
  return h(
    "pre.result",
    { tabindex: 0, class: isError && "bad" },
    printable(content) || "(no output)",
  );
}

function outcome(result, isWaiting, isCurrent) {
  if (isWaiting) return badge("warn", "Needs you");
  if (!result) return isCurrent ? badge("busy", "Running") : badge("quiet", "Queued");
  if (result.permission in REFUSALS) return badge("warn", REFUSALS[result.permission]);
  if (result.is_error) return badge("bad", "Failed");
  return badge("quiet", result.permission === "approved" ? "Approved" : "Done");
}

// Everything that the call would do is on the card. If some may be out of sight, the card says so.
function question(approval) {
  if (!questions.has(approval)) {
    const [lines, rest] = takeApart(approval.tool, approval.arguments);
    const text = [...Object.values(rest).map(asText), ...(lines ?? [])].join("\n");
    const length = text.split("\n").length;
    const isLong = length > FITS_ON_A_CARD.lines || text.length > FITS_ON_A_CARD.characters;
    const extent =
      isLong && `${count(length, "line")} and ${count(text.length, "character")} to read`;
    const view = h(
      ".question",
      { class: isLong && "long", tabindex: isLong && 0 },
      argumentList(rest),
      lines && diffView(lines),
    );
    questions.set(approval, { view, extent });
  }
  return questions.get(approval);
}

export function approvalCard(approval, { namesSession }) {
  const { id, session_id: sessionId, arguments: given } = approval;
  const { view, extent } = question(approval);
  const answer = (allow, scope) => async () => {
    const reason = allow ? "" : document.getElementById(`reason-${id}`).value;
    await request("POST", path`/v1/approvals/${id}`, { body: { allow, scope, reason } });
  };
  const deny = answer(false, "once");
  const onkeydown = ({ key, isComposing }) => {
    if (key === "Enter" && !isComposing) attempt(id, deny);
  };
  const name = state.sessions.get(sessionId)?.name ?? shortId(sessionId);
  // With no sandbox, the action ends with the command, which is shown below.
  const wish =
    approval.tool === "Bash" ? approval.action.replace(`: ${given.command}`, "") : approval.action;
  const remarks = [
    approval.reason && unambiguous(approval.reason),
    extent,
    `expires in ${duration(-secondsSince(approval.expires_at))}`,
  ];
  return h(
    "article.item.warn.approval",
    { key: id, tabindex: -1, "aria-label": `Approval for ${name}` },
    h(
      "header",
      h("strong", unambiguous(`${approval.tool} needs permission to ${wish}`)),
      namesSession && h("a", { href: path`#/sessions/${sessionId}` }, printable(name)),
      h("small", remarks.filter(Boolean).join(" · ")),
    ),
    view,
    h(
      ".actions",
      action("Allow", id, answer(true, "once"), { kind: "primary" }),
      action("Deny", id, deny, { kind: "danger" }),
      h("input", {
        id: `reason-${id}`,
        maxlength: 4000,
        "aria-label": "Why not",
        placeholder: "Why not? (optional)",
        onkeydown,
      }),
      action("Allow for the rest of the session", id, answer(true, "session"), { kind: "lasting" }),
    ),
  );
}
