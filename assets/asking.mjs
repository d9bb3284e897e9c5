// Questions to Dash's callback. Each is repeated until its job is done or a newer one replaces it.
import { say } from "./messages.mjs";
import { request, SILENT } from "./server.mjs";

const PATIENCE_MS = 3000; // the server answers every 0.3 s, with progress if with nothing else
const tab = crypto.getRandomValues(new Uint32Array(3)).join("-");
const open = new Map();
let round = 0;
let down = false;

function send(panel) {
  const asked = open.get(panel);
  asked.sent = performance.now();
  const data = { ...asked.question, tab, round: ++round };
  dash_clientside.set_props({ part: "ask", panel }, { data });
}

/** Ask a panel, and pass each answer to `hear`. */
export function ask(panel, question, hear) {
  open.set(panel, { question, hear });
  send(panel);
}

export function cancel(panel) {
  if (open.has(panel)) open.get(panel).question.cancel = true;
}

export function abandon(keep) {
  for (const panel of open.keys()) if (panel !== keep) open.delete(panel);
}

document.addEventListener("answer", ({ detail: answer }) => {
  const asked = open.get(answer?.panel);
  if (!asked || asked.question.ticket !== answer.ticket) return;
  if (answer.have) asked.question.have = answer.have;
  if (answer.done) open.delete(answer.panel);
  else send(answer.panel);
  asked.hear(answer);
});

// Dash drops a failed request in silence, so silence is what has to be noticed.
async function watch() {
  const isLate = (asked) => performance.now() - asked.sent > PATIENCE_MS;
  if ([...open.values()].some(isLate)) {
    const alive = await request("ping", { signal: AbortSignal.timeout(10_000) }).catch(() => null);
    if (!alive) {
      say(`${SILENT} What you saved is safe; this page goes on when it is back.`, { problem: true });
    } else {
      if (down) say("");
      for (const [panel, asked] of open) {
        if (down && panel === "action") {
          open.delete(panel); // it may or may not have been done, so it is not repeated
          asked.hear({ done: true, problem: "The server was away. Check whether your last change was made." });
        } else if (down || performance.now() - asked.sent > 4 * PATIENCE_MS) send(panel);
      }
    }
    down = !alive;
  }
  setTimeout(watch, 1000);
}
watch();
