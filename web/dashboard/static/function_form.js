// A form for one of a tool's functions, made from its schema, and the result of the call.

import { path, request } from "./api.js";
import { resultView } from "./calls.js";
import { h } from "./dom.js";
import { printable } from "./format.js";
import { redraw, state, whileWatched } from "./store.js";
import { action, badge, changing } from "./widgets.js";

const REFRESH = 10_000;

export function functionForm(id, signal) {
  let [functions, chosen, calling, outcome] = [null, null, null, null];

  async function list(signal) {
    ({ functions } = await request("GET", path`/v1/tools/${id}/functions`, { signal }));
  }

  // Asking may start the tool, which a look at its page must not.
  let listedAt = -Infinity;
  whileWatched(signal, 250, async (signal) => {
    if (state.tools.get(id)?.state !== "running" || performance.now() - listedAt < REFRESH) return;
    await list(signal);
    listedAt = performance.now();
  });

  async function call(form, { name, input_schema: schema }) {
    const began = performance.now();
    const own = (calling = new AbortController());
    let answer;
    outcome = null;
    redraw();
    try {
      const body = { name, arguments: readArguments(form, schema) };
      const options = { body, signal: AbortSignal.any([signal, own.signal]) };
      const result = await request("POST", path`/v1/tools/${id}/call`, options);
      answer = { content: textOf(result), is_error: Boolean(result.isError) };
    } catch (error) {
      answer = { content: own.signal.aborted ? "Cancelled." : error.message, is_error: true };
    }
    calling = null;
    outcome = { ...answer, name, took: Math.round(performance.now() - began) };
    redraw();
  }

  return () => {
    if (!functions)
      return h(
        "div",
        action("List its functions", `list ${id}`, () => list(signal)),
      );
    if (!functions.length) return h("p.hint", "It offers no functions.");
    const current = functions.find(({ name }) => name === chosen) ?? functions[0];
    const isOff = Boolean(calling) || state.link !== "live";
    const shown = outcome?.name === current.name && outcome;
    const onchange = changing(({ target }) => (chosen = target.value));
    const onsubmit = (event) => {
      event.preventDefault();
      if (!isOff) call(event.target, current);
    };
    const options = functions.map(({ name }) =>
      h("option", { key: name, value: name }, printable(name)),
    );
    return h(
      "form.card.function",
      { onsubmit },
      h("label", h("span", "Function"), h("select", { onchange }, options)),
      current.description && h("p.hint.plain", printable(current.description)),
      h(
        ".fields",
        { key: current.name, role: "group", "aria-label": `For ${current.name}` },
        fields(current.input_schema),
      ),
      h(
        ".actions",
        h("button.primary", { "aria-disabled": isOff }, "Call"),
        calling && h("button", { type: "button", onclick: () => calling.abort() }, "Cancel"),
        shown &&
          badge(
            shown.is_error ? "bad" : "good",
            `${shown.is_error ? "Failed" : "Done"} in ${shown.took} ms`,
          ),
      ),
      shown && resultView(shown),
    );
  };
}

// A schema with no properties gets one field for the whole object.
function propertiesOf(schema) {
  const required = Array.isArray(schema.required) ? schema.required : [];
  return Object.entries(schema.properties ?? {}).map(([name, given]) => {
    // Optional values are often written as a choice between their type and null.
    const choices = [given?.anyOf ?? given].flat().filter((each) => each?.type !== "null");
    const own = { ...(choices.length === 1 ? choices[0] : {}), ...given };
    const types = [own.type].flat().filter((type) => type !== "null");
    const type = types.length === 1 ? types[0] : undefined;
    const values = Array.isArray(own.enum) ? own.enum : type === "boolean" ? [true, false] : null;
    return { ...own, name, type, values, isRequired: required.includes(name) };
  });
}

function fields(schema) {
  const properties = propertiesOf(schema);
  if (!properties.length) {
    return h(
      "label",
      h("span", "Arguments, as JSON"),
      h("textarea.code", { name: "whole", placeholder: "{}" }),
    );
  }
  return properties.map((property, place) => {
    const { name, type, values, description, isRequired } = property;
    const remark = [type ?? "JSON", isRequired && "required"].filter(Boolean).join(", ");
    return h(
      "label",
      h("span", h("code", printable(name)), ` ${remark}`),
      input(`field-${place}`, type, values, property),
      typeof description === "string" && h("small", printable(description)),
    );
  });
}

function input(name, type, values, { isRequired, default: preset }) {
  const shown = (value) => (typeof value === "string" ? value : JSON.stringify(value));
  const attributes = {
    name,
    required: isRequired && type !== "string",
    placeholder: shown(preset),
  };
  if (values) {
    const options = values.map((value) =>
      h("option", { value: JSON.stringify(value) }, shown(value)),
    );
    return h("select", { name, required: isRequired }, h("option", { value: "" }), options);
  }
  if (type === "integer" || type === "number") {
    return h("input", { ...attributes, type: "number", step: type === "integer" ? 1 : "any" });
  }
  return h("textarea", {
    ...attributes,
    rows: 1,
    spellcheck: "false",
    class: type !== "string" && "code",
  });
}

function readArguments(form, schema) {
  const properties = propertiesOf(schema);
  if (!properties.length) return parse("The arguments", form.elements.whole.value.trim() || "{}");
  const pairs = properties.flatMap(({ name, type, values, isRequired }, place) => {
    const text = form.elements[`field-${place}`].value;
    if (text === "" && !isRequired) return [];
    return [[name, type === "string" && !values ? text : parse(name, text)]];
  });
  return Object.fromEntries(pairs);
}

// A number is passed on as it was typed, since JavaScript would round a long id.
function parse(name, text) {
  const exactly = (_, value, context) =>
    typeof value === "number" && JSON.rawJSON ? JSON.rawJSON(context.source) : value;
  try {
    return JSON.parse(text, exactly);
  } catch (error) {
    if (text.trim() && Number.isFinite(Number(text))) return Number(text); // Such as ".5".
    throw new Error(`${name} must be JSON: ${error.message}`);
  }
}

function textOf({ content, structuredContent }) {
  const parts = (content ?? []).map(
    (part) => part.text ?? part.resource?.text ?? `[${part.mimeType ?? part.type}]`,
  );
  return (
    parts.join("\n") ||
    (structuredContent === undefined ? "" : JSON.stringify(structuredContent, null, 2))
  );
}
