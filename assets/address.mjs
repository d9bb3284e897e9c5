// The address holds the whole view, so reload, Back and a pasted link all work.
const MERGE_MS = 600; // a dragged slider makes one step in the history, not twenty
let last = { names: "", at: 0 };

export const address = () => location.search.slice(1);
export const setting = (name) => new URLSearchParams(location.search).get(name) ?? "";

/** Keep the view, so that marks and names are still there after a look at another section. */
export function keepForSection() {
  const query = new URLSearchParams(location.search);
  for (const name of ["page", "dialog", "item", "draw", "present", "model"]) query.delete(name);
  if (!setting("model")) sessionStorage.setItem(`view-${setting("section")}`, query);
}

function changed({ whole, resume, ...changes }) {
  const earlier = resume && sessionStorage.getItem(`view-${changes.section}`);
  const query = new URLSearchParams(earlier || (whole ? "" : location.search));
  for (const [name, value] of Object.entries(changes)) {
    if (earlier && name === "cancer") continue; // the user's own mark wins over the starting one
    if (value === "" || value === null) query.delete(name);
    else query.set(name, value);
  }
  return `${location.pathname}?${query}`;
}

/** Change the address without a step in the history. */
export function amend(changes) {
  history.replaceState(null, "", changed(changes));
}

/** Change the address, so that Back returns to the present one. */
export function move(changes, { dragged = false } = {}) {
  const names = Object.keys(changes).join();
  const merge = dragged && names === last.names && performance.now() - last.at < MERGE_MS;
  last = { names, at: performance.now() };
  if (merge || changed(changes) === changed({})) amend(changes);
  else history.pushState(null, "", changed(changes));
}
