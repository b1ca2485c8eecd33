// The keyboard.

function move(by) {
  const rows = $$(".row");
  const at = rows.indexOf(focusedRow());
  if (at >= 0 && !rows[at + by]) return $(by > 0 ? "[rel=next]" : "[rel=prev]")?.focus();
  focusRow(at < 0 ? (rows.find((row) => row.getBoundingClientRect().top >= 0) ?? rows.at(-1)) : rows[at + by]);
}

function search() {
  if (!$("[type=search]")) return location.assign("/#search");
  $("[type=search]").focus();
  $("[type=search]").select();
}

const KEYS = {
  j: () => inTurn(() => ($("#incident") ? $("#next")?.click() : move(1))),
  k: () => inTurn(() => ($("#incident") ? history.back() : move(-1))),
  x: () => inTurn(() => focusedRow() && select([focusedRow()], !$(":checked", focusedRow()))),
  a: () => select($$(".row"), selected().length < $$(".row").length),
  h: () => $(".entity a", focusedRow() ?? $("#incident") ?? document.head)?.click(),
  b: () => actOnChosen("bad"),
  o: () => actOnChosen("ok"),
  c: () => actOnChosen("clear"),
  m: () => actOnChosen("mute"),
  n: () => actOnChosen("note"),
  u: () => inTurn(undo),
  "/": search,
  Escape: () => select(selected(), false),
};

addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.isComposing || event.altKey) return;
  if (target.matches("#note textarea") && key === "Enter" && !event.shiftKey) {
    event.preventDefault();
    return $("#note").close("save");
  }
  if (event.ctrlKey || event.metaKey || $("dialog[open]")) return;
  if (target.matches("input:not([type=checkbox]), textarea, select")) {
    if (key !== "Escape") return;
    event.preventDefault();
    return target.blur();
  }
  if (typedAhead !== null) {
    if (key.length === 1) typedAhead += key;
    return event.preventDefault();
  }
  const shortcut = $$("[data-key]").find((one) => one.dataset.key === key);
  const action = Object.hasOwn(KEYS, key) ? KEYS[key] : shortcut && (() => shortcut.click());
  if (!action) return;
  event.preventDefault();
  // A key that is held down must not judge the whole queue.
  if (!event.repeat || ("jk".includes(key) && !$("#incident"))) action();
});

// Back returns to the row that was left.
addEventListener("pagehide", () => sessionStorage.setItem(`row ${location.pathname}`, focusedRow()?.id ?? ""));
addEventListener("pageshow", () => {
  if (location.hash === "#search") {
    history.replaceState(null, "", location.pathname + location.search);
    search();
  } else if (performance.getEntriesByType("navigation")[0]?.type === "back_forward") {
    const row = document.getElementById(sessionStorage.getItem(`row ${location.pathname}`));
    if (row) $(".summary", row).focus({ preventScroll: true });
  }
});
