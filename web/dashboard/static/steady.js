// Keeps a page that changes by itself from moving under its reader: the scroll position, the
// keyboard's place, and the button under the pointer.

import { redraw } from "./store.js";

const SETTLING_TIME = 600;
const PAUSE_IN_TYPING = 2000;

const lastTops = new WeakMap();
const leftBehind = new WeakSet();
const touchScreen = matchMedia("(any-pointer: coarse)");
const unsettledUntil = new Map();
let pointer = null;
let anchor = null;
let lastKey = null;
let strandedUntil = 0;

const distanceToEnd = (box) => box.scrollHeight - box.scrollTop - box.clientHeight;

// The buttons that may be about to be pressed, and where. A finger has no place until it lands.
function targets() {
  const pointedAt = pointer && document.elementFromPoint(pointer.x, pointer.y);
  const buttons = touchScreen.matches
    ? [...document.querySelectorAll("[data-action]")]
    : [pointedAt?.closest("[data-action]")].filter(Boolean);
  const place = (button) => touchScreen.matches && Math.round(button.getBoundingClientRect().top);
  return new Map(buttons.map((button) => [button.dataset.action, place(button)]));
}

// A click that was meant for what stood there a moment ago must not cancel or allow something else.
export const hasJustArrived = (action) => performance.now() < unsettledUntil.get(action);

// The rest of a sentence whose field has gone must not be taken for shortcuts.
export const isTypingIntoNothing = () => performance.now() < strandedUntil;

// A box marked `data-follows` stays at its end as it grows, until its reader scrolls up.
export const isLeftBehind = (box) => leftBehind.has(box);

export function follow(box) {
  leftBehind.delete(box);
  redraw();
}

// For a box that is about to grow at its top.
export function keepPlace(box) {
  anchor = { box, distance: distanceToEnd(box) };
}

export function steadily(draw) {
  const before = targets();
  const focused = document.activeElement;
  draw();

  if (anchor) anchor.box.scrollTop += distanceToEnd(anchor.box) - anchor.distance;
  anchor = null;
  for (const box of document.querySelectorAll("[data-follows]")) {
    if (!leftBehind.has(box) && distanceToEnd(box) > 1) box.scrollTop = box.scrollHeight;
  }

  if (focused !== document.body && document.activeElement === document.body) {
    const heirs = [".approval", ".transcript", "h1"].map((each) => document.querySelector(each));
    (focused.isConnected ? focused : heirs.find(Boolean))?.focus({ preventScroll: true });
    if (!focused.isConnected && focused.matches("input, textarea")) strand();
  }

  const arrivals = [...targets()].filter(([action, place]) => before.get(action) !== place);
  for (const action of unsettledUntil.keys())
    hasJustArrived(action) || unsettledUntil.delete(action);
  for (const [action] of arrivals) unsettledUntil.set(action, performance.now() + SETTLING_TIME);
  if (arrivals.length) draw();
}

function strand() {
  strandedUntil = ["Enter", "Escape"].includes(lastKey) ? 0 : performance.now() + PAUSE_IN_TYPING;
}

function noteKey({ key }) {
  lastKey = key;
  if (isTypingIntoNothing()) strand();
}

function noteScroll({ target: box }) {
  if (!box.matches?.("[data-follows]")) return;
  if (distanceToEnd(box) <= 1) leftBehind.delete(box);
  else if (box.scrollTop < lastTops.get(box)) leftBehind.add(box);
  lastTops.set(box, box.scrollTop);
}

function notePointer({ clientX: x, clientY: y }) {
  pointer = { x, y };
}

addEventListener("scroll", noteScroll, { capture: true });
addEventListener("keydown", noteKey, { capture: true });
addEventListener("pointermove", notePointer);
addEventListener("pointerdown", notePointer);
