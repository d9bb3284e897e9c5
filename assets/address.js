// The address says what is being looked at. Controls, links, callbacks and Back all change it here,
// and every callback on the server follows from the two stores that this file writes.
(() => {
  const LONGEST_WAIT_FOR_MAPS_MS = 250;
  const FIRST_WAIT_FOR_MAPS_MS = 1500;
  const TIME_TO_PAINT_MS = 60;
  const HISTORY_DELAY_MS = 150; // Safari throws after 100 writes to the history in 10 seconds
  const PASSING = { page: "", draw: "", present: "", model: "", names_from: "" };

  const dash = (window.dash_clientside ??= {});
  const tab = crypto.getRandomValues(new Uint32Array(2)).join("-");
  const valuesInForce = {};
  const lastVisits = {}; // by section: how it starts, and how this tab last had it
  let address = null;
  let queryBeforeControl = null;
  let shownPage = "";
  let mapsFailed = false; // such an address is not gone back to
  let settledSerial = 0;
  let settleTimer, historyTimer;

  const read = (query) => Object.fromEntries(new URLSearchParams(query ?? ""));
  const write = (parts) => String(new URLSearchParams(Object.entries(parts).filter(([, text]) => text !== "" && text != null)));
  const current = () => read(address?.query);
  const triggeredId = () => dash.callback_context.triggered_id;
  const closeDialog = () => dash.set_props("dialog", { opened: false });

  function show(query, { fromControl = false } = {}) {
    const [before, parts] = [current(), read(query)];
    const isFirst = address === null;
    const isMidDrag = address?.from_control && settledSerial !== address.serial;
    if (fromControl && !isMidDrag) queryBeforeControl = address.query;
    address = { query, tab, serial: (address?.serial ?? 0) + 1, from_control: fromControl };
    if (!before.saved && read(valuesInForce.section).section === before.section) {
      lastVisits[before.section] = mapsFailed ? null : { start: valuesInForce.section, parts: before };
    }

    const page = { page: parts.page ?? "explore", topic: (parts.page === "methods" && parts.topic) || "" };
    const isNewPage = JSON.stringify(page) !== shownPage;
    shownPage = JSON.stringify(page);
    if (!isFirst && (isNewPage || before.section !== parts.section || before.saved !== parts.saved)) closeDialog();
    if (isNewPage) {
      dash.set_props("page", { data: page });
      dash.set_props("notifications", { hideNotifications: ["problem"] });
    }
    dash.set_props("address", { data: address });

    clearTimeout(settleTimer);
    if (page.page === "explore" && (isFirst || fromControl)) {
      settleTimer = setTimeout(settle, isFirst ? FIRST_WAIT_FOR_MAPS_MS : LONGEST_WAIT_FOR_MAPS_MS);
    } else settle();
  }

  function settle() {
    if (settledSerial === address.serial) return;
    settledSerial = address.serial;
    dash.set_props("settled", { data: address });
    clearTimeout(historyTimer);
    historyTimer = setTimeout(writeHistory, HISTORY_DELAY_MS);
  }

  function writeHistory() {
    const inBar = read(location.search);
    if (write(inBar) === write(current())) return;
    const zoom = inBar.section === current().section ? location.hash : "";
    dash.set_props("location", { search: `?${address.query}`, hash: zoom });
  }

  const change = (changes, options) => show(write({ ...current(), ...changes }), options);

  /** Open a section as this tab last had it, or else from its starting address. */
  function openSection(start, kept = {}) {
    const { section } = read(start);
    const isOpen = section === current().section && !current().saved;
    const last = isOpen ? !mapsFailed && { start, parts: current() } : lastVisits[section];
    const isUncorrected = last?.start === start;
    show(write({ ...(isUncorrected ? last.parts : read(start)), ...PASSING, ...kept }));
  }

  dash.address = {
    get: () => address,
    refresh: () => address && change({}),

    locationChanged(_, page) {
      shownPage ||= JSON.stringify({ page: page.page, topic: page.topic });
      const query = location.search.slice(1);
      if (address === null || write(read(query)) !== write(current())) show(query);
    },

    navigate(message) {
      if (message.open) openSection(message.open);
      else if (message.address !== undefined) show(message.address);
      else if (message.take_back) {
        if (message.take_back === address.serial) show(queryBeforeControl);
      } else change([undefined, current().section ?? ""].includes(message.section) ? message.changes : {});
    },

    backToThePresent() {
      const { section, page } = current();
      show(write({ ...(lastVisits[section]?.parts ?? current()), page, saved: "" }));
    },

    followLink() {
      const { to, whole } = triggeredId();
      if (!whole) return change(read(to));
      closeDialog();
      show(to);
    },

    followRow(rows) {
      if (!rows?.length) return;
      dash.set_props(triggeredId(), { selectedRows: [] }); // so that it can be chosen again
      if (rows[0].link && !current().present) change(read(rows[0].link));
    },

    followPoint(click) {
      if (!click) return;
      const [{ x, customdata }] = click.points;
      const setting = triggeredId().x_sets;
      dash.set_props(triggeredId(), { clickData: null });
      if (setting) change({ [setting]: Number(x.toFixed(4)) }, { fromControl: true });
      else if (typeof customdata === "string") change(read(customdata), { fromControl: true });
    },

    controlChanged(value) {
      const { name } = triggeredId();
      if (value == null || value === valuesInForce[name] || address === null) return;
      if (name === "section") {
        const { page, model } = current();
        return openSection(value, { page: page === "sections" ? "" : page, model });
      }
      valuesInForce[name] = value;
      change({ [name]: value, ...(name === "group" && { mz: "" }) }, { fromControl: true });
    },

    showValuesInForce(answers, controlIds, shownValues) {
      const values = Object.assign({}, ...answers.filter((answer) => answer?.serial === address?.serial).map((answer) => answer?.values));
      Object.assign(valuesInForce, values);
      controlIds.forEach((id, at) => {
        if (id.name in values && values[id.name] !== shownValues[at]) dash.set_props(id, { value: values[id.name] });
      });
    },

    mapsArrived(sent) {
      mapsFailed = sent.failed;
      const afterPaint = () => sent.serial === address.serial && settle();
      setTimeout(afterPaint, TIME_TO_PAINT_MS);
    },

    startPresenting(_, { query }) {
      document.documentElement.requestFullscreen?.().catch(() => {});
      change({ present: 1, draw: "", ...(current().tab === "selection" && { tab: "" }) });
      return query;
    },

    stopPresenting(_, queryBefore) {
      if (document.fullscreenElement) document.exitFullscreen();
      if (queryBefore && read(queryBefore).section === current().section) show(queryBefore);
      else change({ present: "" });
    },
  };

  // The name box is filled only when it is about something else, so that typing is never lost.
  let shownTarget = "";
  dash.selection = {
    showTarget({ address: { query }, name, colour }) {
      const target = JSON.stringify([read(query).section, read(query).selected, name]);
      const isTyping = target === shownTarget && document.activeElement?.id === "selection-name";
      shownTarget = target;
      return [isTyping ? dash.no_update : name, colour];
    },
  };
})();
