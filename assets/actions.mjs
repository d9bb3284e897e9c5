// Runs the server's actions one after another, and remembers what Undo can take back.
import { address, amend, setting } from "./address.mjs";
import { ask, cancel } from "./asking.mjs";
import { say } from "./messages.mjs";
import { frame, go, refresh } from "./panels.mjs";

const made = {}; // by section: the revisions that this tab made
let queue = Promise.resolve();
let ticket = 0;
let pending = 0;

/** Show a waiting pointer until some work is over. */
export async function busyWith(work) {
  document.body.dataset.busy = ++pending;
  await work;
  if (!--pending) delete document.body.dataset.busy;
}

export function act(action, values) {
  const question = { action, values, panels: { action: "" }, address: frame.address ?? address() };
  const section = setting("section");
  queue = queue.then(() => new Promise((resolve) => {
    ask("action", { ...question, seen: frame.revision, ticket: ++ticket }, (_, answer) => {
      if (!answer.done) {
        return say(answer.step, { stays: true, share: answer.share ?? undefined, cancel: () => cancel("action", "action") });
      }
      if (answer.made) {
        (made[section] ??= []).push(answer.made);
        frame.revision = answer.made;
      }
      // After a change, or a clash with someone else's, the latest annotations are shown.
      if (answer.made || answer.problem?.startsWith("Someone")) amend({ revision: "" });
      if (answer.go) go(answer.go);
      else refresh();
      say(answer.problem || answer.say || "", { problem: Boolean(answer.problem) });
      resolve();
    });
  }));
  busyWith(queue);
}

export function undo() {
  const revision = made[setting("section")]?.pop();
  if (revision) act("undo", { revision });
  else say("There is nothing to undo.");
}
