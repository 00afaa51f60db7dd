// Values as text.

import { now } from "./store.js";

const UNITS = [
  ["d", 86400],
  ["h", 3600],
  ["m", 60],
  ["s", 1],
];
const compactNumber = new Intl.NumberFormat("en", {
  notation: "compact",
  maximumFractionDigits: 1,
});

export const secondsSince = (time) => (now() - Date.parse(time)) / 1000;
export const age = (time) => duration(secondsSince(time));
export const compact = (number) => compactNumber.format(number);
export const count = (number, noun) =>
  `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
export const percent = (value) => `${Math.round(value)}%`;
export const shortId = (id) => id.match(/^[a-z]+-([0-9a-f]{8})[0-9a-f]{4,}$/)?.[1] ?? id;
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export function duration(seconds) {
  const [unit, length] = UNITS.find(([, length]) => seconds >= length) ?? ["s", 1];
  return `${Math.max(Math.floor(seconds / length), 0)}${unit}`;
}

export function bytes(size) {
  if (size >= 2 ** 30) return `${(size / 2 ** 30).toFixed(1)} GiB`;
  return size >= 2 ** 20 ? `${Math.round(size / 2 ** 20)} MiB` : `${Math.round(size / 1024)} KiB`;
}

export function money(dollars) {
  if (dollars == null) return "unpriced";
  const digits = dollars > 0 && dollars < 0.01 ? 4 : 2;
  return `$${dollars.toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits })}`;
}

const spelled = (character) => {
  const code = character.codePointAt(0).toString(16);
  return code.length > 2 ? `\\u{${code}}` : `\\x${code.padStart(2, "0")}`;
};

// Control characters spelled out, as in the terminal.
export const printable = (text) =>
  text.replace(/\r(?!\n)|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]/g, spelled);

// For what a person is to allow: also what is invisible, or reorders its line.
export const unambiguous = (text) => text.replace(/(?![\n\t ])[\p{C}\p{Z}]/gu, spelled);
