// The box for a prompt. What is typed outlasts a refusal, a visit to another view and a reload.

import { request } from "./api.js";
import { h } from "./dom.js";
import { state } from "./store.js";
import { attempt, isUnderWay } from "./widgets.js";

const LEVELS = {
  supervised: "do nothing (supervised)",
  basic: "read (basic)",
  semi: "read and edit (semi)",
  full: "also run commands (full)",
  yolo: "do anything (yolo)",
};

const levelKey = (sessionId) => `roost.level.${sessionId}`;
const field = (label, input) => h("label", h("span", label), input);

export function composer(sessionId) {
  const draftKey = `roost.draft.${sessionId ?? ""}`;
  const draft = sessionStorage.getItem(draftKey) ?? "";
  const level = sessionStorage.getItem(levelKey(sessionId)) ?? "basic";

  async function send(form) {
    const { prompt } = form.elements;
    const fields = Object.fromEntries(new FormData(form));
    const body = { ...fields, session_id: sessionId, detach: true, approvals: true };
    const reply = await request("POST", "/v1/chat", { body });
    if (prompt.value === fields.prompt) prompt.value = "";
    sessionStorage.setItem(draftKey, prompt.value);
    sessionStorage.setItem(levelKey(reply.session_id), fields.autonomy);
    if (!sessionId) location.hash = `#/sessions/${reply.session_id}`;
    document.querySelector(".transcript")?.scrollTo(0, 1e9);
  }

  function onsubmit(event) {
    event.preventDefault();
    if (state.link === "live" && event.target.elements.prompt.value.trim()) {
      attempt(draftKey, () => send(event.target));
    }
  }

  function onkeydown(event) {
    const hasKeyboard = matchMedia("(hover: hover)").matches;
    if (event.key === "Enter" && hasKeyboard && !event.shiftKey && !event.isComposing) {
      event.preventDefault();
      event.target.form.requestSubmit();
    }
  }

  const oninput = ({ target }) => sessionStorage.setItem(draftKey, target.value);

  return (isWorking) => {
    const names = Object.keys(LEVELS);
    const granted = names.slice(0, names.indexOf(state.daemon.max_autonomy) + 1);
    const option = (name) => h("option", { value: name, selected: name === level }, LEVELS[name]);
    const placeholder = sessionId ? "Reply, or give it more to do" : "What should it do?";
    const prompt = {
      name: "prompt",
      id: "prompt",
      "aria-label": "Prompt",
      placeholder,
      onkeydown,
      oninput,
    };
    const isOff = state.link !== "live" || isUnderWay(draftKey);
    const folder = { name: "workspace", placeholder: "The daemon's default", spellcheck: "false" };
    const model = {
      name: "model",
      placeholder: state.daemon.model ?? "provider/model",
      spellcheck: "false",
    };
    return h(
      "form.composer",
      { onsubmit },
      h("textarea", prompt, draft),
      h(
        ".actions",
        !sessionId && field("Folder", h("input", folder)),
        !sessionId && field("Model", h("input", model)),
        field("Unasked, it may", h("select", { name: "autonomy" }, granted.map(option))),
        h("button.primary", { "aria-disabled": isOff }, isWorking ? "Queue" : "Send"),
      ),
    );
  };
}
