// Dash's controls take no label, and give radio buttons the roles of a list. This mends both.
const MENDS = [
  [".as-slider :is(input, [role=slider])", { "aria-labelledby": true }],
  [".choices", { role: "radiogroup", "aria-labelledby": true }],
  [".choices label", { role: null, "aria-selected": null }],
  [".dash-dropdown-focus-target", { tabindex: "-1" }],
  [".dash-dropdown", { tabindex: "0" }],
];

function mend(control) {
  for (const [selector, attributes] of MENDS) {
    for (const element of control.querySelectorAll(selector)) {
      for (const [name, wanted] of Object.entries(attributes)) {
        const value = wanted === true ? control.getAttribute(name) : wanted;
        if (value === null) element.removeAttribute(name);
        else if (element.getAttribute(name) !== value) element.setAttribute(name, value);
      }
    }
  }
}

export function mendControls() {
  const changes = { childList: true, subtree: true, attributeFilter: ["aria-selected", "tabindex"] };
  for (const control of document.querySelectorAll(".control")) {
    new MutationObserver(() => mend(control)).observe(control, changes);
    mend(control);
  }
}
