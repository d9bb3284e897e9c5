// Says when the server is away, and notices when it is back or a colleague has changed something.
(() => {
  const BEAT_MS = 3000;
  const dash = (window.dash_clientside ??= {});
  const plainFetch = window.fetch;
  let isAway = false;
  let shownStamp = null;

  function setAway(away) {
    if (away !== isAway) dash.set_props("away", { hidden: !(isAway = away) });
  }

  // Dash has no hook for a callback that fails to arrive, so all requests pass through here.
  window.fetch = async (...request) => {
    const response = await plainFetch(...request).catch((error) => {
      if (error.name !== "AbortError") setAway(true);
      throw error;
    });
    if (response.status === 401) location.reload();
    if (response.status > 501) setAway(true);
    return response;
  };

  async function beat() {
    if (shownStamp !== null && !document.hidden) {
      const section = new URLSearchParams(dash.address.get().query).get("section") ?? "";
      const stampBefore = shownStamp;
      const response = await fetch(`stamp?${new URLSearchParams({ section })}`).catch(() => null);
      if (response?.ok) {
        const hasChanged = (await response.text()) !== shownStamp && shownStamp === stampBefore;
        if (isAway || hasChanged) dash.address.refresh();
        setAway(false);
      }
    }
    setTimeout(beat, BEAT_MS);
  }
  setTimeout(beat, BEAT_MS);

  dash.connection = {
    noteStamp(stamp) {
      shownStamp = stamp ?? "";
    },

    /** Fetch, and turn a refusal into an error with the server's own words. */
    async request(path, options = {}) {
      const token = document.cookie.match(/(?:^|; )imsdash_csrf=([^;]+)/)?.[1] ?? "";
      const headers = { "X-CSRFToken": token, ...options.headers };
      const response = await fetch(path, { ...options, headers }).catch(() => null);
      if (response?.ok) return response;
      if (!response || response.status > 501) throw Object.assign(new Error("The server does not answer."), { isSilence: true });
      const isOurs = response.headers.get("Content-Type")?.startsWith("text/plain");
      throw new Error(isOurs ? await response.text() : `The server refused (${response.statusText}).`);
    },

    signOut() {
      dash.connection.request("sign-out", { method: "POST" }).then(() => location.reload());
    },
  };
})();
