// The frame around the views: signing in, navigation, and the state of the connection.

import { forgetToken, request, signIn } from "./api.js";
import { needsAttention } from "./attention.js";
import { h, render } from "./dom.js";
import { age, sentence } from "./format.js";
import { jobsView } from "./jobs.js";
import { overviewView } from "./overview.js";
import { newSessionView, sessionView } from "./session.js";
import { isBusy, sessionsView } from "./session_list.js";
import { spendView } from "./spend.js";
import { isTypingIntoNothing, steadily } from "./steady.js";
import { changes, connect, now, redraw, state } from "./store.js";
import { toolView } from "./tool.js";
import { toolsView } from "./tool_list.js";
import { treeView } from "./tree.js";
import { action, changing, command, notice, toast } from "./widgets.js";

const tally = (name, test) => () => [...state[name].values()].filter(test).length;

// A view takes an id and a signal that aborts when it is left, and returns the function that draws it.
const PLACES = [
  { name: "", label: "Overview", list: overviewView, tally: () => needsAttention().length },
  {
    name: "sessions",
    label: "Sessions",
    list: sessionsView,
    one: sessionView,
    tally: tally("sessions", isBusy),
  },
  { name: "tools", label: "Tools", list: toolsView, one: toolView },
  { name: "tree", label: "Tree", list: treeView },
  {
    name: "jobs",
    label: "Builds",
    list: jobsView,
    tally: tally("jobs", (job) => job.state === "running"),
  },
  { name: "spend", label: "Spend", list: spendView },
];
const NEW_SESSION = { name: "new", label: "New session", list: newSessionView };
const THEMES = ["auto", "light", "dark"];

let open = null;
let refusal = null;
let isDue = false;
let wantsFocus = false;

async function navigate() {
  const code = new URLSearchParams(location.hash.slice(1)).get("code");
  if (code) {
    history.replaceState(null, "", "#/");
    refusal = await signIn(code).catch((error) => error.message);
  }
  if (code || !open) connect();
  const [, name, id] = location.hash.split("/");
  const place = [...PLACES, NEW_SESSION].find((each) => each.name === name) ?? PLACES[0];
  wantsFocus = Boolean(open);
  open?.leaving.abort();
  const leaving = new AbortController();
  const view = id && place.one ? place.one : place.list;
  // Unlike decodeURIComponent, this does not throw on a stray "%".
  const decoded = new URLSearchParams(`id=${id}`).get("id");
  open = { place, hash: location.hash, leaving, draw: view(decoded, leaving.signal) };
  redraw();
}

function draw() {
  isDue = false;
  document.documentElement.dataset.theme = localStorage.getItem("roost.theme") ?? THEMES[0];
  steadily(() => render(document.getElementById("app"), page(), toast()));
  if (wantsFocus) document.querySelector(open.place === NEW_SESSION ? "#prompt" : "h1")?.focus();
  wantsFocus = false;
  setTitle();
}

function page() {
  if (state.link === "signed out") {
    return gate(
      "Sign in from a terminal",
      refusal && notice("bad", sentence(refusal)),
      h(
        "p",
        "Run ",
        command("roost open"),
        " on the daemon's machine. It opens this page with a code that works once.",
      ),
      h(
        "p.hint",
        "Over SSH or TLS, ",
        command("roost open --print"),
        " or ",
        command("--remote"),
        " prints a link.",
      ),
    );
  }
  if (!state.daemon) {
    return (
      state.link === "lost" &&
      gate("The daemon does not answer", h("p", "Start it with ", command("roost start"), "."))
    );
  }
  const skip = () => document.querySelector("h1").focus();
  return h(
    ".frame",
    { class: state.link === "lost" && "lost" },
    h("button.skip", { onclick: skip }, "Skip to the content"),
    navigation(),
    h(
      ".content",
      h("div", { role: "status" }, state.link === "lost" && lostBanner()),
      h("main", { key: open.hash }, open.draw()),
    ),
  );
}

const gate = (title, ...content) =>
  h("main.gate", h("img", { src: "/static/icon.svg", alt: "" }), h("h1", title), content);

function lostBanner() {
  const time = new Date(now()).toLocaleTimeString();
  return h(
    "p.banner",
    h("strong", "Disconnected. "),
    `This is how things stood at ${time}. Trying again…`,
  );
}

function navigation() {
  const link = (place, number) => {
    const attributes = {
      href: `#/${place.name}`,
      "aria-current": place === open.place && "page",
      "aria-keyshortcuts": number + 1,
    };
    const total = place.tally?.();
    return h(
      "a",
      attributes,
      place.label,
      total > 0 && h("span.tally", { class: !number && "warn" }, total),
    );
  };
  const theme = document.documentElement.dataset.theme;
  const nextTheme = () => {
    localStorage.setItem("roost.theme", THEMES[(THEMES.indexOf(theme) + 1) % THEMES.length]);
    redraw();
  };
  const isLive = state.link === "live";
  return h(
    "aside",
    h(".brand", h("img", { src: "/static/icon.svg", alt: "" }), "Roost"),
    h("nav", PLACES.map(link)),
    h(
      "footer",
      h(
        `span.link.${isLive ? "good" : "bad"}`,
        isLive ? "Live" : "Offline",
        isLive && h("span.wide", `, up ${age(state.daemon.started_at)}`),
      ),
      h("button", { onclick: nextTheme }, `Theme: ${theme}`),
      action("Sign out", "sign out", signOut),
    ),
  );
}

async function signOut() {
  if (!confirm("Sign out every browser that is signed in to this daemon?")) return;
  await request("DELETE", "/v1/sign-in");
  forgetToken();
  connect();
}

function takeShortcut(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || isTypingIntoNothing()) return;
  if (event.target.matches("input, textarea, select"))
    return void (event.key === "Escape" && event.target.blur());
  const place = event.key === "n" ? NEW_SESSION : PLACES[event.key - 1];
  const field = event.key === "/" && document.querySelector("#search, #prompt");
  if (place) location.hash = `#/${place.name}`;
  if (field) field.focus();
  if (place || field) event.preventDefault();
}

// A tab in the background draws nothing, but its title still says when it needs someone.
function setTitle() {
  const needs = state.link === "live" ? needsAttention().length : 0;
  const lead = state.link === "lost" ? "(offline) " : needs ? `(${needs}) ` : "";
  document.title = `${lead}${document.querySelector("h1")?.textContent ?? "Dashboard"} · Roost`;
}

changes.addEventListener("redraw", () => {
  if (document.hidden) setTitle();
  if (isDue || !open) return;
  isDue = true;
  requestAnimationFrame(draw);
});
addEventListener("hashchange", navigate);
addEventListener("keydown", takeShortcut);
addEventListener("storage", ({ key }) => (key === "roost.token" ? connect() : redraw()));
document.addEventListener("visibilitychange", changing(connect));
setInterval(redraw, 500); // Ages move on.
navigate();
