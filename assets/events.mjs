// What clicks, keys, forms and drops do. web/widgets.py writes the attributes that are read here.
import { act, undo } from "./actions.mjs";
import { setting } from "./address.mjs";
import { cancel } from "./asking.mjs";
import { say } from "./messages.mjs";
import { frame, go, isUsersChange, refresh } from "./panels.mjs";
import { zoomBy } from "./plots.mjs";
import { download, request } from "./server.mjs";
import { choose, dropped } from "./uploads.mjs";

const CLOSE = { dialog: "", item: "" };
const COMMANDS = {
  undo,
  back: () => history.back(),
  choose: (button) => choose(button.dataset),
  download: (button) => download(button.dataset.path),
  cancel: (button) => cancel("view", button.closest(".panel").dataset.panel),
  zoom: (button) => zoomBy(button.closest(".stage"), Number(button.dataset.factor)),
  "sign-out": () => request("sign-out", { method: "POST" }).then(() => location.reload()),
  present() {
    document.documentElement.requestFullscreen().catch(() => {});
    go({ present: 0 });
  },
  async copy(button) {
    const link = new URL(`?${button.dataset.address}`, location).href;
    try {
      await navigator.clipboard.writeText(link);
      say("The link is copied.");
    } catch {
      prompt("Copy this link:", link); // without TLS, browsers offer no clipboard
    }
  },
};

function click({ target }) {
  const button = target.closest("button") ?? target.closest("tbody tr")?.querySelector("th > .text");
  const { go: changes, act: action, values, command } = button?.dataset ?? {};
  if (changes) go(JSON.parse(changes));
  else if (action) act(action, JSON.parse(values));
  else if (command) COMMANDS[command](button);
}

function submit(event) {
  event.preventDefault();
  const { act: action, values } = event.target.dataset;
  act(action, { ...JSON.parse(values), ...Object.fromEntries(new FormData(event.target, event.submitter)) });
}

function control({ detail: triggered }) {
  for (const { prop_id: property, value } of triggered) {
    const id = property.replace(".value", "");
    const name = id.replace("set-", "");
    if (value === null || Number.isNaN(value)) continue; // a slider's box, emptied to type anew
    if (isUsersChange(id, value)) {
      go(frame.links[name]?.[value] ?? { [name]: value }, { dragged: typeof value === "number" });
    }
  }
}

// Dash reports a click on a radio button only some frames later.
function radio({ target: { type, name, value } }) {
  if (type === "radio") control({ detail: [{ prop_id: name, value }] });
}

// A slider ignores a number that is out of its range, so the user has to be told.
function change({ target }) {
  if (target.type === "number" && !target.checkValidity()) say(target.validationMessage);
}

function key(event) {
  if (event.target.closest("input, select")) return;
  if (event.key === "z" && (event.ctrlKey || event.metaKey)) undo();
  if (setting("dialog")) return;
  if (frame.arrows?.[event.key]) go(frame.arrows[event.key]);
  if (event.key === "Escape" && (frame.arrows || setting("draw"))) go({ present: "", draw: "" });
}

export function listen() {
  for (const [name, listener] of Object.entries({ click, submit, change, control, keydown: key })) {
    document.addEventListener(name, listener);
  }
  document.addEventListener("click", radio, { capture: true });
  addEventListener("popstate", () => refresh());
  document.addEventListener("fullscreenchange", () => {
    if (!document.fullscreenElement && frame.arrows) go({ present: "" });
  });
  const dialog = document.getElementById("dialog");
  dialog.addEventListener("cancel", () => go(CLOSE));
  document.addEventListener("dragover", (event) => event.preventDefault());
  document.addEventListener("drop", (event) => {
    event.preventDefault();
    if (event.dataTransfer.files.length) dropped(event.dataTransfer);
  });
}
