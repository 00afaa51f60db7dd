// What was spent, by day and model.

import { request } from "./api.js";
import { h } from "./dom.js";
import { compact, count, money } from "./format.js";
import { whileWatched } from "./store.js";
import { changing, empty, heading, notice, section, table } from "./widgets.js";

const RANGES = [7, 30, 90];
const COLOURS = 6; // The last is shared by all the cheaper models.
const FIELDS = ["calls", "unpriced_calls", "tokens_in", "tokens_out", "cost_usd"];
const MEASURES = {
  Cost: { of: (use) => use.cost_usd, show: money },
  Tokens: { of: (use) => use.tokens_in + use.tokens_out, show: compact },
};

const total = (uses) =>
  Object.fromEntries(
    FIELDS.map((field) => [field, uses.reduce((sum, use) => sum + use[field], 0)]),
  );
const dayName = (day) =>
  new Date(day).toLocaleDateString("en", { month: "short", day: "numeric", timeZone: "UTC" });
const cost = (use) =>
  use.unpriced_calls === use.calls
    ? "unpriced"
    : money(use.cost_usd) + (use.unpriced_calls ? "+" : "");

function choice(label, options, chosen, choose) {
  const button = ([value, text]) =>
    h("button", { "aria-pressed": value === chosen, onclick: changing(() => choose(value)) }, text);
  return h(".choice", { role: "group", "aria-label": label }, options.map(button));
}

export function spendView(_, signal) {
  let [report, range, chosen] = [null, 30, null];
  whileWatched(
    signal,
    5000,
    async (signal) =>
      (report = await request("GET", `/v1/spend?days=${RANGES.at(-1)}`, { signal })),
  );

  return () => {
    const title = heading(
      "Spend",
      choice(
        "Period",
        RANGES.map((days) => [days, `${days} days`]),
        range,
        (days) => (range = days),
      ),
    );
    if (!report) return title;
    const dayOf = (back) =>
      new Date(Date.parse(report.last_day) - back * 86400_000).toISOString().slice(0, 10);
    const days = Array.from({ length: range }, (_, place) => dayOf(range - 1 - place));
    const uses = report.spend.filter((use) => use.day >= days[0]);
    if (!uses.length)
      return [
        title,
        empty(`Nothing was spent in ${range} days`, "Each request to a model is counted here."),
      ];

    const all = total(uses);
    const name = chosen ?? (all.cost_usd ? "Cost" : "Tokens");
    const measure = MEASURES[name];
    const models = [...Map.groupBy(uses, (use) => use.model)].map(([model, its]) => ({
      model,
      ...total(its),
    }));
    models.sort((a, b) => measure.of(b) - measure.of(a));
    const colour = (model) =>
      `series-${Math.min(
        models.findIndex((each) => each.model === model),
        COLOURS - 1,
      )}`;
    const swatch = ({ model }) => [h("span.swatch", { class: colour(model) }), model];
    const figures = [
      ["Requests", (use) => use.calls.toLocaleString("en"), "number wide"],
      ["Tokens in", (use) => compact(use.tokens_in), "number wide"],
      ["Tokens out", (use) => compact(use.tokens_out), "number wide"],
      ["Cost", cost, "number"],
    ];
    const tile = (label, value) => h(".tile", h("span", label), h("strong", value));
    const today = total(uses.filter((use) => use.day === report.last_day));
    const measures = choice(
      "Measure",
      Object.keys(MEASURES).map((each) => [each, each]),
      name,
      (each) => (chosen = each),
    );
    return [
      title,
      h(
        ".tiles",
        tile("Today", money(today.cost_usd)),
        tile(`${range} days`, money(all.cost_usd)),
        tile("Requests", compact(all.calls)),
        tile("Tokens", compact(MEASURES.Tokens.of(all))),
      ),
      all.unpriced_calls > 0 &&
        notice(
          "warn",
          `The cost leaves out ${count(all.unpriced_calls, "request")} whose price is unknown. Add it under [prices] in the configuration.`,
        ),
      section("By day", measures, chart(days, uses, models, measure, colour)),
      section(
        "By model",
        null,
        table([["Model", swatch, "main"], ...figures], models, (use) => use.model),
      ),
      section(
        "By day and model",
        null,
        table(
          [["Day", (use) => dayName(use.day)], ["Model", swatch, "main"], ...figures],
          uses.toReversed(),
          (use) => use.day + use.model,
        ),
      ),
    ];
  };
}

function chart(days, uses, models, measure, colour) {
  const byDay = Map.groupBy(uses, (use) => use.day);
  const top = Math.max(...[...byDay.values()].map((its) => measure.of(total(its)))) || 1;
  const rank = (use) => models.findIndex((each) => each.model === use.model);
  const part = (use) => {
    const title = `${dayName(use.day)}, ${use.model}: ${measure.show(measure.of(use))}`;
    return h("div", {
      class: colour(use.model),
      title,
      "--height": `${(100 * measure.of(use)) / top}%`,
    });
  };
  const bar = (day) =>
    h(".bar", (byDay.get(day) ?? []).toSorted((a, b) => rank(a) - rank(b)).map(part));
  const marks = [days[0], days[Math.floor(days.length / 2)], days.at(-1)];
  return h(
    ".card.chart",
    { role: "img", "aria-label": "A bar for each day. The tables below have the same figures." },
    h(
      ".scale",
      [top, top / 2, 0].map((value) => h("span", measure.show(value))),
    ),
    h(".bars", days.map(bar)),
    h(
      ".days",
      marks.map((day) => h("span", dayName(day))),
    ),
  );
}
