// Keyboard shortcuts, and a guard against double clicks.
(() => {
  /** Press the button that has these keys in its aria-keyshortcuts and can be seen. */
  function press(keys) {
    const scope = document.querySelector("[role=dialog]") ?? document;
    const buttons = [...scope.querySelectorAll(`[aria-keyshortcuts~="${CSS.escape(keys)}"]`)];
    const button = buttons.find((candidate) => candidate.offsetParent);
    button?.click();
    return Boolean(button);
  }

  document.addEventListener("keydown", (event) => {
    if (!event.key || event.target.closest?.("input:not([type=radio]), textarea, [role=slider]")) return;
    const held = [event.ctrlKey && "Control", event.metaKey && "Meta", event.shiftKey && "Shift"];
    const key = event.key.length === 1 ? event.key.toUpperCase() : event.key;
    if (press([...held.filter(Boolean), key].join("+"))) {
      event.preventDefault();
      event.stopPropagation();
    }
  }, true);

  // The browser keeps Escape for itself while the page fills the screen.
  document.addEventListener("fullscreenchange", () => {
    if (!document.fullscreenElement && document.querySelector("#window.presenting")) press("Escape");
  });

  // By the second click of a pair, a button may have been replaced by one that does something else.
  document.addEventListener("click", (event) => {
    const isRepeatable = event.target.closest("[data-repeatable], [aria-keyshortcuts], .leaflet-control");
    if (event.detail > 1 && event.target.closest("button, .leaflet-container") && !isRepeatable) event.stopPropagation();
  }, true);
})();
