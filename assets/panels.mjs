// Keeps the page in step with the address: first the frame, then the panels that it names.
import { address, amend, keepForSection, move, setting } from "./address.mjs";
import { abandon, ask } from "./asking.mjs";
import { dismissProblem, rehome, say } from "./messages.mjs";
import { afterPaint, showPictures } from "./plots.mjs";

const AGAIN_MS = 400;
const REMEMBERED = 16;
const EMPTY = `<div class="content"></div><div class="row status"><span></span>
  <progress aria-label="Progress"></progress><button class="button" data-command="cancel">Cancel</button></div>`;
const recent = new Map(); // the frames of the latest views
const have = {}; // a hash of what each panel shows
const known = {}; // the properties last given to each component, as JSON
export const frame = { links: {}, address: null, revision: null, arrows: null };
let ticket = 0;
let timer;

export function go(changes, options) {
  move(changes, options);
  dismissProblem();
  const sound = !(changes.whole || "failed" in document.body.dataset);
  refresh({ previous: sound ? frame.address : null });
}

export function refresh({ previous = null, quiet = false } = {}) {
  clearTimeout(timer);
  ticket += 1;
  for (const each of quiet ? [] : document.querySelectorAll(".panel[data-shown]")) each.dataset.stale ??= "";
  if (!setting("dialog")) showDialog(false);
  const earlier = recent.get(viewKey());
  const usable = earlier && earlier.have !== have.frame && document.body.dataset.page === "explore";
  if (!usable) return askFor(["frame"], previous);
  // A view that was seen lately is shown at once. The server's answer still has the last word.
  const asked = ticket;
  abandon("view");
  fill(panel("frame"), earlier.html);
  showPictures(panel("frame"));
  have.frame = earlier.have;
  frame.address = earlier.address;
  afterPaint(() => asked === ticket && askFor(["frame"], previous));
}

function viewKey() {
  const query = new URLSearchParams(address());
  for (const name of ["zoom", "colours", "dialog", "item"]) query.delete(name);
  query.sort();
  return String(query);
}

function remember({ html, have }) {
  recent.delete(viewKey());
  recent.set(viewKey(), { html, have, address: address() });
  if (recent.size > REMEMBERED) recent.delete(recent.keys().next().value);
}

/** Note a value that the user set, and tell whether it is news. */
export function isUsersChange(id, value) {
  const news = known[id] && known[id].value !== JSON.stringify(value ?? "");
  if (news) known[id].value = JSON.stringify(value ?? "");
  return news;
}

function panel(name) {
  const found = document.getElementById(`panel-${name}`);
  if (found) return found;
  const made = Object.assign(document.createElement("div"), { id: `panel-${name}`, className: "panel", innerHTML: EMPTY });
  made.dataset.panel = name;
  if (name === "frame") document.querySelector("main").prepend(made);
  else if (name === "dialog") document.getElementById("dialog").prepend(made);
  else document.querySelector(`.page.${document.body.dataset.page}`).append(made);
  return made;
}

function askFor(names, previous) {
  const panels = Object.fromEntries(names.map((name) => [name, have[name] ?? ""]));
  if (names.length) ask("view", { ticket, address: address(), previous, panels }, (...heard) => hear(...heard, previous));
}

function hear(name, answer, previous) {
  if (name === "frame" && answer.problem && answer.problem !== "Cancelled." && previous) {
    // A setting that cannot be used is taken back, so that a typo costs nothing.
    amend({ whole: true, ...Object.fromEntries(new URLSearchParams(previous)) });
    say(answer.problem, { problem: true });
    return refresh();
  }
  const box = panel(name);
  const [words, bar] = box.lastChild.children;
  words.textContent = answer.step;
  if (answer.share === null) bar.removeAttribute("value");
  else bar.value = answer.share;
  box.toggleAttribute("data-working", !answer.done);
  if (answer.html) fill(box, answer.html);
  if (answer.have) {
    have[name] = answer.have;
    delete box.dataset.stale;
  }
  if (answer.done && answer.again) timer = setTimeout(() => refresh({ quiet: true }), AGAIN_MS);
  if (name === "frame") showFrame(answer);
  if (name === "dialog") showDialog(true, answer.html);
  if (answer.have) showPictures(box);
}

function fill(box, html) {
  const fresh = Object.assign(document.createElement("template"), { innerHTML: html }).content.firstChild;
  if (fresh.querySelector("form")) box.firstChild.replaceWith(fresh); // nothing typed may linger
  else update(box.firstChild, fresh);
}

/** Change only what differs, so that the plots, the focus and the scrolling stay as they are. */
function update(old, fresh) {
  if (old.nodeName !== fresh.nodeName || old.className !== fresh.className) return old.replaceWith(fresh);
  if (!old.attributes) return old.data === fresh.data || old.replaceWith(fresh);
  for (const { name } of [...old.attributes]) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  if (old.dataset.plot) return;
  const [before, after] = [[...old.childNodes], [...fresh.childNodes]];
  after.forEach((child, at) => (before[at] ? update(before[at], child) : old.append(child)));
  before.slice(after.length).forEach((child) => child.remove());
}

function showFrame(answer) {
  if (answer.patch) amend(answer.patch);
  if (answer.page && answer.page !== document.body.dataset.page) document.body.dataset.page = answer.page;
  setProps(answer.props ?? {});
  frame.links = answer.links ?? frame.links;
  if (!answer.done) return;
  const names = answer.problem ? [] : answer.panels;
  if (!answer.problem && answer.page !== "sections") keepForSection();
  if (answer.html && !answer.problem && answer.page === "explore") remember(answer);
  Object.assign(frame, { address: address(), revision: answer.revision, arrows: answer.arrows });
  document.body.toggleAttribute("data-failed", Boolean(answer.problem));
  document.body.toggleAttribute("data-present", Boolean(answer.arrows));
  document.documentElement.classList.toggle("large", Boolean(answer.arrows));
  if (!answer.arrows && document.fullscreenElement) document.exitFullscreen();
  if (answer.problem) showDialog(false);
  for (const box of names.map(panel)) if (!("shown" in box.dataset)) box.dataset.stale = "old";
  for (const box of document.querySelectorAll(".panel")) {
    box.toggleAttribute("data-shown", ["frame", ...names].includes(box.dataset.panel));
  }
  // The maps are painted before anything else starts to compete for the machine.
  const asked = ticket;
  afterPaint(() => asked === ticket && askFor(names));
}

function setProps(all) {
  for (const [id, props] of Object.entries(all)) {
    const before = (known[id] ??= {});
    const news = Object.entries(props).filter(([name, value]) => before[name] !== JSON.stringify(value));
    for (const [name, value] of news) before[name] = JSON.stringify(value);
    if (news.length) dash_clientside.set_props(id, Object.fromEntries(news));
  }
}

function showDialog(shown, filled) {
  const dialog = document.getElementById("dialog");
  const opens = shown && !dialog.open;
  if (opens) dialog.showModal();
  if (!shown) dialog.close();
  rehome();
  const box = (opens || filled) && dialog.querySelector("input[name=name]");
  if (box) (box.focus(), box.select());
}
