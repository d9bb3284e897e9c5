// Keeps the page in step with the address: first the frame, then the panels that it names.
import { address, amend, move, setting } from "./address.mjs";
import { abandon, ask } from "./asking.mjs";
import { rehome } from "./messages.mjs";

const AGAIN_MS = 500;
const have = {}; // a hash of what each panel shows
const known = {}; // the properties last given to each component, as JSON
export const frame = { links: {}, address: null, revision: null, arrows: null };
let ticket = 0;
let timer;

const element = (panel) => document.getElementById(`panel-${panel}`);

export function go(changes, options) {
  move(changes, options);
  refresh({ previous: changes.whole ? null : frame.address });
}

export function refresh({ previous = null, quiet = false } = {}) {
  clearTimeout(timer);
  abandon("action");
  ticket += 1;
  for (const panel of document.querySelectorAll(".panel[data-shown]")) {
    if (!quiet) panel.dataset.stale = "";
  }
  if (!setting("dialog")) showDialog(false);
  askPanel("frame", { previous }, showFrame);
}

/** Note a value that the user set, and tell whether it is news. */
export function isUsersChange(id, value) {
  const news = known[id] && known[id].value !== JSON.stringify(value ?? "");
  if (news) known[id].value = JSON.stringify(value ?? "");
  return news;
}

function askPanel(name, more, then) {
  const panel = element(name);
  const question = { ticket, address: address(), have: have[name], ...more };
  delete have[name]; // an answer that comes too late is drawn, but not heard
  ask(name, question, (answer) => {
    const [words, bar] = panel.querySelector(":scope > .status").children;
    words.textContent = answer.step;
    if (answer.share === null) bar.removeAttribute("value");
    else bar.value = answer.share;
    panel.toggleAttribute("data-working", !answer.done);
    if (answer.have) {
      have[name] = answer.have;
      delete panel.dataset.stale;
    }
    if (answer.done && answer.again) timer = setTimeout(() => refresh({ quiet: true }), AGAIN_MS);
    then?.(answer);
  });
}

function showFrame(answer) {
  if (answer.patch) amend(answer.patch);
  if (answer.page) document.body.dataset.page = answer.page;
  setProps(answer.props ?? {});
  frame.links = answer.links ?? frame.links;
  if (!answer.done) return;
  const names = answer.problem ? [] : answer.panels;
  Object.assign(frame, { address: address(), revision: answer.revision, arrows: answer.arrows });
  document.body.toggleAttribute("data-failed", Boolean(answer.problem));
  document.body.toggleAttribute("data-present", Boolean(answer.arrows));
  document.documentElement.classList.toggle("large", Boolean(answer.arrows));
  if (!answer.arrows && document.fullscreenElement) document.exitFullscreen();
  for (const panel of document.querySelectorAll(".panel")) {
    const name = panel.dataset.panel;
    const shown = name === "frame" || names.includes(name);
    if (shown && name !== "frame" && !("shown" in panel.dataset)) panel.dataset.stale = "old";
    panel.toggleAttribute("data-shown", shown);
  }
  // The maps are painted before anything else starts to compete for the machine.
  const asked = ticket;
  requestAnimationFrame(() => setTimeout(() => {
    if (asked !== ticket) return;
    for (const name of names) askPanel(name, {}, name === "dialog" ? () => showDialog(true) : null);
  }));
}

function setProps(all) {
  for (const [id, props] of Object.entries(all)) {
    const before = (known[id] ??= {});
    const news = Object.entries(props).filter(([name, value]) => before[name] !== JSON.stringify(value));
    for (const [name, value] of news) before[name] = JSON.stringify(value);
    if (news.length) dash_clientside.set_props(id, Object.fromEntries(news));
  }
}

function showDialog(shown) {
  const dialog = document.getElementById("dialog");
  if (shown === dialog.open) return;
  if (shown) dialog.showModal();
  else dialog.close();
  rehome();
  requestAnimationFrame(() => {
    const box = dialog.querySelector("input[name=name]");
    if (shown && box) (box.focus(), box.select());
  });
}
