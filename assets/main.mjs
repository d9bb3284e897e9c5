// Starts the page once Dash has drawn its layout.
import { mendControls } from "./accessible.mjs";
import { listen } from "./events.mjs";
import { refresh } from "./panels.mjs";
import { csrfToken } from "./server.mjs";

function start() {
  if (!document.getElementById("app")) return setTimeout(start, 5);
  document.getElementById("sign-out").hidden = !csrfToken();
  mendControls();
  listen();
  refresh();
}

start();
