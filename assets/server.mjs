// Plain requests, for what does not go through Dash.
import { address } from "./address.mjs";
import { say } from "./messages.mjs";

export const SILENT = "The server does not answer.";
export const csrfToken = () => document.cookie.match(/(?:^|; )imsdash_csrf=([^;]+)/)?.[1] ?? "";

/** Fetch, and turn a refusal into an error with the server's own words. */
export async function request(path, options = {}) {
  const headers = { "X-CSRFToken": csrfToken(), ...options.headers };
  const response = await fetch(path, { ...options, headers }).catch(() => null);
  if (response?.ok) return response;
  if (response?.status === 401) location.reload();
  if (!response || response.status > 501) throw new Error(SILENT);
  const ours = response.headers.get("Content-Type")?.startsWith("text/plain");
  throw new Error(ours ? await response.text() : `The server refused (${response.statusText}).`);
}

export async function download(path) {
  say("Preparing the file…", { stays: true });
  try {
    const response = await request(`${path}?${address()}`);
    const header = response.headers.get("Content-Disposition");
    const name = (header.match(/filename\*=UTF-8''(.+)/) ?? header.match(/filename="?([^";]+)/))[1];
    const link = document.createElement("a");
    link.download = decodeURIComponent(name);
    link.href = URL.createObjectURL(await response.blob());
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
    say(`Downloaded ${link.download}`);
  } catch (error) {
    say(error.message, { problem: true });
  }
}
