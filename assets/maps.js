// Gives the maps of one section one zoom and one pointer, and lets the user draw on them.
// Each map's stage says in data-geometry how large its picture is, and which group it belongs to.
(() => {
  const ZOOM_WRITE_DELAY_MS = 400;
  const dash = (window.dash_clientside ??= {});
  const maps = new Set();
  const views = new Map(); // by group: the centre, and how many zoom steps closer than the whole
  let isFollowing = false;
  let zoomTimer;

  const stageOf = (map) => map.getContainer().parentElement;
  const groupOf = (map) => map.geometry?.group ?? map;
  const linkedTo = (map) => [...maps].filter((other) => other.geometry && groupOf(other) === groupOf(map));

  function zoomOfWhole(map) {
    const { x, y } = map.getSize();
    return Math.log2(Math.max(Math.min(x / map.geometry.width, y / map.geometry.height), 1e-3));
  }

  function follow(map) {
    const { width, height } = map.geometry;
    const { centre = [-height / 2, width / 2], steps = 0 } = views.get(groupOf(map)) ?? {};
    isFollowing = true;
    map.options.minZoom = zoomOfWhole(map) - 1;
    map.setView(centre, zoomOfWhole(map) + steps, { reset: !steps, animate: false });
    isFollowing = false;
    drawScaleBar(map);
  }

  function lead(map, view) {
    views.set(groupOf(map), view);
    linkedTo(map).forEach((other) => (other === map && view ? drawScaleBar(map) : follow(other)));
    if (!map.geometry.group) return;
    clearTimeout(zoomTimer);
    const hash = view ? `#zoom=${[...view.centre, view.steps].map((value) => value.toFixed(2))}` : "";
    zoomTimer = setTimeout(() => history.replaceState(history.state, "", location.pathname + location.search + hash), ZOOM_WRITE_DELAY_MS);
  }

  function refit(map) {
    const geometry = JSON.parse(stageOf(map).dataset.geometry);
    map.geometry = geometry.width ? geometry : null;
    if (!map.geometry || !map.getContainer().clientWidth) return;
    isFollowing = true;
    map.invalidateSize({ pan: false });
    follow(map);
  }

  function drawScaleBar(map) {
    const { um, hasScale = true } = map.geometry;
    const perScreenPixel = (um || 1) / 2 ** map.getZoom();
    const rough = Math.min(map.getSize().x / 5, 120) * perScreenPixel;
    const power = 10 ** Math.floor(Math.log10(rough));
    const length = Number(([5, 2, 1].find((step) => step * power <= rough * 1.0001) * power).toPrecision(1));
    map.scaleBar.hidden = !hasScale;
    map.scaleBar.style.width = `${length / perScreenPixel}px`;
    map.scaleBar.textContent = !um ? `${length} px` : length >= 1000 ? `${length / 1000} mm` : `${length} µm`;
  }

  // One request is under way at a time, and the next is for wherever the pointer is by then.
  const readout = Object.assign(document.createElement("div"), { id: "readout", hidden: true });
  let [wanted, isAsking] = [null, false];

  async function askForReadout() {
    if (isAsking || !wanted) return;
    const asked = wanted;
    isAsking = true;
    const lines = await fetch(asked).then((response) => (response.ok ? response.json() : [])).catch(() => []);
    isAsking = false;
    readout.textContent = lines.join("\n");
    readout.hidden = !wanted || !lines.length;
    if (wanted !== asked) askForReadout();
  }

  function point(map, event) {
    for (const other of linkedTo(map)) {
      other.pointer.hidden = !event || other === map;
      if (event) L.DomUtil.setPosition(other.pointer, other.latLngToContainerPoint(event.latlng));
    }
    const route = stageOf(map).dataset.readout;
    const [column, row] = event ? [event.latlng.lng, -event.latlng.lat / map.geometry.aspect].map(Math.floor) : [-1, -1];
    wanted = route && column >= 0 && row >= 0 ? `${route.replace("{pixel}", `${column}/${row}`)}&${dash.address.get().query}` : null;
    if (!wanted) return void (readout.hidden = true);
    const { clientX, clientY } = event.originalEvent;
    const isNearRightEdge = clientX > innerWidth - 320;
    readout.style.transform = `translate(calc(${clientX}px + ${isNearRightEdge ? "-100% - 14px" : "14px"}), ${clientY + 14}px)`;
    if (!readout.isConnected) document.body.append(readout);
    askForReadout();
  }

  function drawOutline(map, press) {
    const container = map.getContainer();
    if (!container.closest(".drawing #panes") || press.button || press.target.closest(".leaflet-control")) return;
    press.preventDefault();
    const address = dash.address.get();
    const line = L.polygon([map.mouseEventToLatLng(press)], { className: "being-drawn", interactive: false }).addTo(map);
    const listening = new AbortController();
    const finish = (release) => {
      listening.abort();
      map.dragging.enable();
      line.remove();
      const points = line.getLatLngs()[0].map(({ lat, lng }) => [lng - 0.5, -lat / map.geometry.aspect - 0.5]);
      if (release.type === "pointerup" && points.length > 2) dash.set_props("outline", { data: { points, address } });
    };
    map.dragging.disable();
    document.addEventListener("pointermove", (move) => line.addLatLng(map.mouseEventToLatLng(move)), listening);
    for (const type of ["pointerup", "pointercancel"]) document.addEventListener(type, finish, listening);
  }

  function addWholeButton(map) {
    const button = L.DomUtil.create("a", "show-all", map.zoomControl.getContainer());
    Object.assign(button, { href: "#", title: "Show all", role: "button", ariaLabel: "Show all" });
    L.DomEvent.on(button, "click", (event) => {
      L.DomEvent.stop(event);
      lead(map, undefined);
    });
  }

  L.Map.addInitHook(function () {
    const [map, container] = [this, this.getContainer()];
    maps.add(map);
    map.setView([0, 0], 0); // as a property, Dash would apply this again at every update
    map.scaleBar = L.DomUtil.create("div", "scale-bar", container);
    map.pointer = Object.assign(L.DomUtil.create("div", "pointer", container), { hidden: true });
    addWholeButton(map);

    const observers = [new ResizeObserver(() => refit(map)), new MutationObserver(() => refit(map))];
    observers[0].observe(container);
    observers[1].observe(stageOf(map), { attributeFilter: ["data-geometry"] });
    container.addEventListener("pointerdown", (press) => drawOutline(map, press), true);
    map.on("mousemove", (event) => map.geometry && point(map, event));
    map.on("mouseout", () => map.geometry && point(map, null));
    map.on("move", () => {
      if (isFollowing || !map.geometry) return;
      const { lat, lng } = map.getCenter();
      lead(map, { centre: [lat, lng], steps: map.getZoom() - zoomOfWhole(map) });
    });
    map.on("unload", () => {
      maps.delete(map);
      views.delete(map);
      observers.forEach((observer) => observer.disconnect());
      [wanted, readout.hidden] = [null, true];
    });
  });

  const [lat, lng, steps] = location.hash.replace("#zoom=", "").split(",").map(Number);
  if ([lat, lng, steps].every(Number.isFinite)) views.set(new URLSearchParams(location.search).get("section"), { centre: [lat, lng], steps });
})();
