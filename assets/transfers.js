// Uploads, downloads and copied links. An upload goes as one stream in slices, and the same files
// dropped again go on where they stopped.
(() => {
  const SLICE_BYTES = 8 * 2 ** 20;
  const RETRIES = 30;
  const dash = (window.dash_clientside ??= {});
  const request = (path, options) => dash.connection.request(path, options);
  const json = async (path, options) => (await request(path, options)).json();
  let queue = Promise.resolve();
  let isCancelled = false;

  function notify(message, color = "blue") {
    const closeButtonProps = { "aria-label": "Close the message" };
    const notification = { action: "show", id: String(Math.random()), message, color, closeButtonProps, withBorder: true };
    dash.set_props("notifications", { sendNotifications: [{ ...notification, autoClose: color === "red" ? 12_000 : 4000 }] });
  }

  function showProgress(text, share) {
    dash.set_props("transfer", { hidden: !text });
    dash.set_props("transfer-text", { children: text });
    dash.set_props("transfer-share", { value: String(share ?? 0) });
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

  /** Send files, each a pair of path and file. `address` is where the user was on choosing them. */
  async function send(store, address, files) {
    files.sort(([first], [second]) => (first < second ? -1 : 1));
    const [key, stream] = [fingerprint(files), new Blob(files.map(([, file]) => file))];
    isCancelled = false;
    try {
      let [upload, offset] = await begin(files, key);
      for (let failures = 0; offset < stream.size && !isCancelled; ) {
        showProgress(`Uploading: ${(offset / 1e6).toFixed(0)} of ${Math.ceil(stream.size / 1e6)} MB`, offset / stream.size);
        try {
          const body = stream.slice(offset, offset + SLICE_BYTES);
          ({ offset } = await json(`uploads/${upload}?offset=${offset}`, { method: "PUT", body }));
          failures = 0;
        } catch (error) {
          if (!error.isSilence || ++failures > RETRIES) throw error;
          await new Promise((resolve) => setTimeout(resolve, 2000));
        }
      }
      localStorage.removeItem(key);
      if (isCancelled) await request(`uploads/${upload}`, { method: "DELETE" });
      else dash.set_props(store, { data: { upload, address } });
    } catch (error) {
      notify(error.message + (error.isSilence ? " Drop the same files again to go on." : ""), "red");
    }
    showProgress("");
  }

  function enqueue(store, address, files) {
    if (files.length) queue = queue.then(() => send(store, address, files));
  }

  function choose({ upload: store, accept, pick }) {
    const address = dash.address.get();
    const input = document.createElement("input");
    Object.assign(input, { type: "file", accept, multiple: pick === "files", webkitdirectory: pick === "folder" });
    input.onchange = () => enqueue(store, address, [...input.files].map((file) => [file.webkitRelativePath || file.name, file]));
    input.click();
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

  async function download(path) {
    dash.set_props("working", { hidden: false });
    try {
      const response = await request(`${path}${path.includes("?") ? "&" : "?"}${dash.address.get().query}`);
      const header = response.headers.get("Content-Disposition");
      const link = document.createElement("a");
      link.download = decodeURIComponent((header.match(/filename\*=UTF-8''(.+)/) ?? header.match(/filename="?([^";]+)/))[1]);
      link.href = URL.createObjectURL(await response.blob());
      link.click();
      setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
      notify(`Downloaded ${link.download}`);
    } catch (error) {
      notify(error.message, "red");
    }
    dash.set_props("working", { hidden: true });
  }

  async function copyLink(query) {
    const link = `${location.origin}${location.pathname}?${query}`;
    try {
      await navigator.clipboard.writeText(link);
      notify("The link is copied.");
    } catch {
      prompt("Copy this link:", link); // without HTTPS, browsers offer no clipboard
    }
  }

  document.addEventListener("click", ({ target }) => {
    const button = target.closest("button");
    if (button?.dataset.upload) choose(button.dataset);
    if (button?.dataset.download) download(button.dataset.download);
    if (button?.dataset.copy) copyLink(button.dataset.copy);
    if (button?.id === "transfer-cancel") isCancelled = true;
  });

  document.addEventListener("dragover", (event) => event.preventDefault());
  document.addEventListener("drop", async (event) => {
    if (!event.dataTransfer.files.length) return;
    event.preventDefault();
    const entries = [...event.dataTransfer.items].map((item) => item.webkitGetAsEntry());
    const loose = [...event.dataTransfer.files].map((file) => [file.name, file]);
    const files = entries.every(Boolean) ? (await Promise.all(entries.map(filesIn))).flat() : loose;
    enqueue("uploaded-sections", dash.address.get(), files);
  });
})();
