// The exact values under the pointer. The browser has only pictures, so it asks the server.
import { frame } from "./panels.mjs";
import { request } from "./server.mjs";

const box = Object.assign(document.createElement("div"), { id: "readout", hidden: true });
let wanted = null;
let busy = false;

export async function lookUp({ figure, part }, x, y) {
  const [column, row] = [Math.round(x), Math.round(y)];
  if (!figure || !(column >= 0 && row >= 0)) return null;
  const path = `readout/${figure}/${part}/${column}/${row}?${frame.address}`;
  return request(path).then((response) => response.json(), () => null);
}

export async function showReadout(meta, x, y, pointer) {
  const home = pointer.target.closest("dialog") ?? document.querySelector("main");
  if (box.parentNode !== home) home.append(box);
  const flip = pointer.clientX > innerWidth - 320;
  box.style.cssText = `top: ${pointer.clientY + 18}px; left: ${pointer.clientX}px; translate: ${flip ? "-100%" : "16px"}`;
  wanted = [meta, x, y];
  if (busy) return;
  busy = true;
  for (let asked; wanted && wanted !== asked; ) {
    const found = await lookUp(...(asked = wanted));
    box.textContent = found?.lines.join("\n") ?? "";
    box.hidden = !(wanted && box.textContent);
  }
  busy = false;
}

export function hideReadout() {
  wanted = null;
  box.hidden = true;
}
