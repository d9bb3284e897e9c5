// Questions to Dash's two callbacks, "view" and "action". A question names some panels, and is
// repeated until their jobs are done or a newer question replaces it.
import { say } from "./messages.mjs";
import { request, SILENT } from "./server.mjs";

const PATIENCE_MS = 3000; // the server answers every quarter second, with progress if nothing else
const LOST = "The server was away. Check whether your last change was made.";
const tab = crypto.getRandomValues(new Uint32Array(3)).join("-");
const open = new Map();
let round = 0;
let down = false;

function send(line) {
  const asked = open.get(line);
  asked.sent = performance.now();
  const data = { ...structuredClone(asked.question), tab, round: ++round };
  dash_clientside.set_props(`ask-${line}`, { data });
}

/** Pass each panel's answers to `hear`. `question.panels` has a hash of what each shows now. */
export function ask(line, question, hear) {
  open.set(line, { question, hear });
  send(line);
}

export const abandon = (line) => open.delete(line);

export function cancel(line, panel) {
  if (open.has(line)) open.get(line).question.cancel = panel;
}

function answered(line, { ticket, panels }) {
  const asked = open.get(line);
  if (asked?.question.ticket !== ticket) return;
  for (const [name, answer] of Object.entries(panels)) {
    if (!(name in asked.question.panels)) continue;
    if (answer.done) delete asked.question.panels[name];
    else asked.question.panels[name] = answer.have ?? asked.question.panels[name];
    asked.hear(name, answer);
  }
  if (open.get(line) !== asked) return;
  if (Object.keys(asked.question.panels).length) setTimeout(() => open.get(line) === asked && send(line));
  else open.delete(line);
}

document.addEventListener("answers", ({ detail }) => {
  for (const line of ["view", "action"]) {
    if (detail?.[`answer-${line}`]) answered(line, detail[`answer-${line}`].data);
  }
});

// Dash drops a failed request in silence, so silence is what has to be noticed.
async function watch() {
  const waited = (asked) => performance.now() - asked.sent;
  if ([...open.values()].some((asked) => waited(asked) > PATIENCE_MS)) {
    const alive = await request("ping", { signal: AbortSignal.timeout(10_000) }).catch(() => null);
    if (!alive) {
      say(`${SILENT} What you saved is safe; this page goes on when it is back.`, { problem: true });
    } else if (down) say("");
    for (const [line, asked] of alive ? open : []) {
      if (!down && waited(asked) < 2 * PATIENCE_MS) continue;
      if (line === "view") send(line);
      // An action may or may not have been done, so it is not repeated.
      else answered(line, { ...asked.question, panels: { action: { done: true, problem: LOST } } });
    }
    down = !alive;
  }
  setTimeout(watch, 1000);
}
watch();
