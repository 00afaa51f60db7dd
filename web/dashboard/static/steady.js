// Keeps a page that changes by itself from moving under its reader: the scroll position, the
// keyboard's place, and the button under the pointer.

import { redraw } from "./store.js";

const SETTLING_TIME = 600;

const lastTops = new WeakMap();
const leftBehind = new WeakSet();
let pointer = null;
let unsettled = null;
let anchor = null;

const distanceToEnd = (box) => box.scrollHeight - box.scrollTop - box.clientHeight;
const actionUnderPointer = () =>
  pointer &&
  document.elementFromPoint(pointer.x, pointer.y)?.closest("[data-action]")?.dataset.action;

// A click that was meant for what stood there a moment ago must not cancel or allow something else.
export const hasJustArrived = (action) =>
  unsettled?.action === action && performance.now() < unsettled.until;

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
  const pointedAt = actionUnderPointer();
  const focused = document.activeElement;
  draw();

  if (anchor) anchor.box.scrollTop += distanceToEnd(anchor.box) - anchor.distance;
  anchor = null;
  for (const box of document.querySelectorAll("[data-follows]")) {
    if (!leftBehind.has(box) && distanceToEnd(box) > 1) box.scrollTop = box.scrollHeight;
  }

  if (focused !== document.body && document.activeElement === document.body) {
    const heirs = [".approval", "#prompt", "h1"].map((each) => document.querySelector(each));
    (focused.isConnected ? focused : heirs.find(Boolean))?.focus({ preventScroll: true });
  }

  const action = actionUnderPointer();
  if (action && action !== pointedAt) {
    unsettled = { action, until: performance.now() + SETTLING_TIME };
    draw();
  }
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
addEventListener("pointermove", notePointer);
addEventListener("pointerdown", notePointer);
