// One message at a time, at the foot of the window.
const SHOWN_MS = 4000;
const box = Object.assign(document.createElement("div"), { id: "message", hidden: true });
box.setAttribute("role", "status");
let timer;

/** Show a message, or with no text take it away. A problem stays until it is dismissed. */
export function say(text, { problem = false, stays = problem, share, cancel } = {}) {
  clearTimeout(timer);
  rehome();
  if (!box.firstChild) box.append(...["span", "progress", "button"].map((tag) => document.createElement(tag)));
  const [words, bar, button] = box.children;
  Object.assign(box, { hidden: !text, className: problem ? "failed" : "" });
  words.textContent = text;
  Object.assign(bar, { hidden: share === undefined, value: share ?? 0, ariaLabel: "Progress" });
  button.textContent = cancel ? "Cancel" : "OK";
  button.hidden = !(cancel || problem);
  button.onclick = cancel ?? (() => say(""));
  if (!stays) timer = setTimeout(() => say(""), SHOWN_MS);
}

/** Outside an open dialog, the message could be neither seen nor clicked. */
export function rehome() {
  const home = document.querySelector("dialog[open]") ?? document.querySelector("main");
  if (box.parentNode !== home) home.append(box);
}

export function dismissProblem() {
  if (box.className) say("");
}
