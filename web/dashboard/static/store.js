// What the page knows of the daemon, kept current over the WebSocket.

import { forgetToken, request, token } from "./api.js";

const IDS = { sessions: "session_id", tools: "id", approvals: "id", jobs: "id" };
const SILENCE = 7000; // The daemon sends something every two seconds.
const LONGEST_RETRY = 3000;
export const SAMPLES_KEPT = 90;

export const state = {
  link: "connecting", // Or "live", "lost" or "signed out".
  daemon: null,
  sessions: new Map(),
  tools: new Map(),
  approvals: new Map(),
  jobs: new Map(),
  vitals: null,
  histories: new Map(),
};

export const changes = new EventTarget();
export const redraw = () => changes.dispatchEvent(new Event("redraw"));

let heard = { at: Date.now(), when: performance.now() };
let hangUp = () => {};
let retryDelay = 0;

// The daemon's clock. It stands still while disconnected, since nothing is known to go on.
export function now() {
  return heard.at + (state.link === "live" ? performance.now() - heard.when : 0);
}

export function connect() {
  hangUp();
  if (!token()) return setLink("signed out");
  // Nothing is sampled for a tab that nobody sees.
  const url = `${location.origin.replace("http", "ws")}/v1/events?vitals=${!document.hidden}`;
  const socket = new WebSocket(url, ["roost", `token.${token()}`]);
  let timer = setTimeout(lose, SILENCE);
  hangUp = () => {
    clearTimeout(timer);
    socket.onmessage = socket.onclose = null;
    socket.close();
  };
  socket.onclose = lose;
  socket.onmessage = ({ data }) => {
    clearTimeout(timer);
    timer = setTimeout(lose, SILENCE);
    retryDelay = 0;
    take(JSON.parse(data));
    setLink("live");
  };
}

async function lose() {
  hangUp();
  setLink("lost");
  retryDelay = Math.min(2 * retryDelay + 200, LONGEST_RETRY);
  const timer = setTimeout(connect, retryDelay);
  hangUp = () => clearTimeout(timer);
  // A page is never told why a WebSocket was refused.
  const tried = token();
  const signal = AbortSignal.timeout(LONGEST_RETRY);
  const refusal = await request("GET", "/v1/jobs", { signal }).catch((error) => error);
  if (refusal.status === 401 && tried === token()) {
    forgetToken();
    connect();
  }
}

function setLink(link) {
  state.link = link;
  redraw();
}

function take(message) {
  heard = { at: Date.parse(message.at), when: performance.now() };
  if (message.type === "vitals") return takeVitals(message);
  if (message.type === "snapshot") state.vitals = null;
  state.daemon = message.daemon ?? state.daemon;
  for (const [name, id] of Object.entries(IDS)) {
    if (message.type === "snapshot") state[name].clear();
    for (const row of message[name] ?? []) state[name].set(row[id], row);
    for (const gone of message.removed?.[name] ?? []) state[name].delete(gone);
  }
}

function takeVitals(vitals) {
  state.vitals = vitals;
  const extended = (id, sample) => {
    const history = [...(state.histories.get(id) ?? []), { at: heard.at, ...sample }];
    return [id, history.slice(-SAMPLES_KEPT)];
  };
  const tools = [...state.tools.keys()].map((id) => extended(id, vitalsOf("tools", id)));
  state.histories = new Map([extended(null, vitals.total), ...tools]);
}

export function vitalsOf(kind, id) {
  const all = state.vitals?.[kind] ?? {};
  return Object.hasOwn(all, id) ? all[id] : undefined;
}

// Runs `step` again and again while the page is seen and connected, until `signal` aborts. Its
// own signal ends it when that stops being so: a browser has only six connections to a host.
export async function whileWatched(signal, pause, step) {
  const isWatched = () => state.link === "live" && !document.hidden;
  while (!signal.aborted) {
    const round = new AbortController();
    const either = AbortSignal.any([signal, round.signal]);
    const wasWatched = isWatched();
    const check = () => isWatched() !== wasWatched && round.abort();
    changes.addEventListener("redraw", check, { signal: either });
    let wait = pause;
    if (wasWatched) await step(either).catch(() => (wait = Math.max(pause, 1000)));
    if (wasWatched) redraw();
    await new Promise((resolve) => {
      if (either.aborted) return resolve();
      either.addEventListener("abort", resolve);
      if (wasWatched) setTimeout(resolve, wait);
    });
    round.abort();
  }
}
