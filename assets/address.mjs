// The address holds the whole view, so reload, Back and a pasted link all work.
const MERGE_MS = 600; // a dragged slider makes one step in the history, not twenty
let last = { names: "", at: 0 };

export const address = () => location.search.slice(1);
export const setting = (name) => new URLSearchParams(location.search).get(name) ?? "";

function changed({ whole, ...changes }) {
  const query = new URLSearchParams(whole ? "" : location.search);
  for (const [name, value] of Object.entries(changes)) {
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
