// Sends files as one stream in slices. The same files dropped again go on where they stopped.
import { act, busyWith } from "./actions.mjs";
import { say } from "./messages.mjs";
import { request, SILENT } from "./server.mjs";

const SLICE = 8 * 2 ** 20;
const RETRIES = 30;
const json = async (path, options) => (await request(path, options)).json();

export function choose({ upload: action, accept, folder }) {
  const input = Object.assign(document.createElement("input"), {
    type: "file",
    accept: accept ?? "",
    multiple: action === "import-upload",
    webkitdirectory: Boolean(folder),
  });
  input.onchange = () => upload(action, [...input.files].map((file) => [file.webkitRelativePath || file.name, file]));
  input.click();
}

export async function dropped(transfer) {
  const entries = [...transfer.items].map((item) => item.webkitGetAsEntry());
  const loose = [...transfer.files].map((file) => [file.name, file]);
  say("Looking at the files…", { stays: true });
  upload("import-upload", entries.every(Boolean) ? (await Promise.all(entries.map(filesIn))).flat() : loose);
}

async function filesIn(entry) {
  const result = (call) => new Promise((resolve, reject) => call(resolve, reject));
  if (entry.isFile) return [[entry.fullPath.slice(1), await result(entry.file.bind(entry))]];
  const reader = entry.createReader();
  const found = [];
  for (let some; (some = await result(reader.readEntries.bind(reader))).length; ) {
    found.push(...(await Promise.all(some.map(filesIn))));
  }
  return found.flat();
}

/** Name a set of files without keeping their names, which may be a patient's. */
function fingerprint(files) {
  let hash = 0n;
  for (const letter of files.map(([name, file]) => [name, file.size, file.lastModified]).join()) {
    hash = BigInt.asUintN(64, (hash ^ BigInt(letter.codePointAt(0))) * 0x100000001b3n);
  }
  return `upload-${hash}`;
}

async function begin(files, key) {
  const earlier = localStorage.getItem(key);
  const state = earlier && (await json(`uploads/${earlier}`).catch(() => null));
  if (state) return [earlier, state.offset];
  const body = JSON.stringify(files.map(([name, file]) => [name, file.size]));
  const { upload } = await json("uploads", { method: "POST", body, headers: { "Content-Type": "application/json" } });
  localStorage.setItem(key, upload);
  return [upload, 0];
}

const upload = (action, files) => busyWith(send(action, files));

async function send(action, files) {
  if (!files.length) return say("");
  files.sort(([a], [b]) => (a < b ? -1 : 1));
  const [key, stream] = [fingerprint(files), new Blob(files.map(([, file]) => file))];
  let cancelled = false;
  try {
    let [id, offset] = await begin(files, key);
    for (let failures = 0; offset < stream.size && !cancelled; ) {
      const text = `Uploading: ${(offset / 1e6).toFixed(0)} of ${Math.ceil(stream.size / 1e6)} MB`;
      const cancel = () => (cancelled = true);
      say(failures ? `${SILENT} Trying again…` : text, { stays: true, share: offset / stream.size, cancel });
      try {
        const body = stream.slice(offset, offset + SLICE);
        ({ offset } = await json(`uploads/${id}?offset=${offset}`, { method: "PUT", body }));
        failures = 0;
      } catch (error) {
        if (error.message !== SILENT || ++failures > RETRIES) throw error;
        await new Promise((resolve) => setTimeout(resolve, 2000));
      }
    }
    localStorage.removeItem(key);
    if (cancelled) await request(`uploads/${id}`, { method: "DELETE" }).then(() => say(""));
    else act(action, { upload: id });
  } catch (error) {
    const hint = error.message === SILENT ? " Drop the same files again to go on." : "";
    say(error.message + hint, { problem: true });
  }
}
