// The box for a prompt. What is in it outlasts a refusal, a visit to another view and a reload.

import { request } from "./api.js";
import { h } from "./dom.js";
import { follow } from "./steady.js";
import { state } from "./store.js";
import { attempt, isUnderWay } from "./widgets.js";

const LEVELS = {
  supervised: "do nothing (supervised)",
  basic: "read (basic)",
  semi: "read and edit (semi)",
  full: "also run commands (full)",
  yolo: "do anything (yolo)",
};

const draftKey = (sessionId) => `roost.draft.${sessionId ?? ""}`;
const saveDraft = (sessionId, fields) =>
  sessionStorage.setItem(draftKey(sessionId), JSON.stringify(fields));
const fieldsOf = (form) => Object.fromEntries(new FormData(form));
const labelled = (label, input) => h("label", h("span", label), input);

export function composer(sessionId) {
  const draft = { autonomy: "basic", ...JSON.parse(sessionStorage.getItem(draftKey(sessionId))) };

  async function send(form) {
    const { prompt } = form.elements;
    const body = { ...fieldsOf(form), session_id: sessionId, detach: true, approvals: true };
    prompt.value = ""; // At once, since the next one may already be being typed.
    try {
      const reply = await request("POST", "/v1/chat", { body });
      if (sessionId) return follow(document.querySelector(".transcript"));
      saveDraft(reply.session_id, { autonomy: body.autonomy, prompt: prompt.value });
      prompt.value = "";
      location.hash = `#/sessions/${reply.session_id}`;
    } catch (error) {
      prompt.value = [body.prompt, prompt.value].filter(Boolean).join("\n");
      throw error;
    } finally {
      saveDraft(sessionId, fieldsOf(form));
    }
  }

  function onsubmit(event) {
    event.preventDefault();
    if (state.link === "live" && event.target.elements.prompt.value.trim()) {
      attempt(draftKey(sessionId), () => send(event.target));
    }
  }

  function onkeydown(event) {
    const hasKeyboard = matchMedia("(hover: hover)").matches;
    if (event.key === "Enter" && hasKeyboard && !event.shiftKey && !event.isComposing) {
      event.preventDefault();
      event.target.form.requestSubmit();
    }
  }

  const oninput = ({ target }) => saveDraft(sessionId, fieldsOf(target.form));
  const option = (name) =>
    h("option", { value: name, selected: name === draft.autonomy }, LEVELS[name]);
  const input = (name, placeholder) =>
    h("input", { name, placeholder, value: draft[name], spellcheck: "false" });

  return (isWorking) => {
    const names = Object.keys(LEVELS);
    const granted = names.slice(0, names.indexOf(state.daemon.max_autonomy) + 1);
    const placeholder = sessionId ? "Reply, or give it more to do" : "What should it do?";
    const prompt = { name: "prompt", id: "prompt", "aria-label": "Prompt", placeholder, onkeydown };
    const isOff = state.link !== "live" || isUnderWay(draftKey(sessionId));
    return h(
      "form.composer",
      { onsubmit, oninput },
      h("textarea", prompt, draft.prompt),
      h(
        ".actions",
        !sessionId && labelled("Folder", input("workspace", "The daemon's default")),
        !sessionId && labelled("Model", input("model", state.daemon.model ?? "provider/model")),
        labelled(
          ["May", h("span.wide", ", without asking,")],
          h("select", { name: "autonomy" }, granted.map(option)),
        ),
        h("button.primary", { "aria-disabled": isOff }, isWorking ? "Queue" : "Send"),
      ),
    );
  };
}
