// Verdicts, notes and mutes, for one incident or all that are selected, and undoing them.

const MUTE_FOR = "7d";
const TOAST_MS = 12000;
const MOST_UNDOS = 50;

// What can be undone outlives a move to another view.
const undos = {
  read: () => JSON.parse(sessionStorage.getItem("undos") ?? "[]"),
  write: (all) => sessionStorage.setItem("undos", JSON.stringify(all.slice(-MOST_UNDOS))),
};

const selected = () => $$(".row:has(:checked)");
const focusedRow = () => document.activeElement.closest(".row");

function focusRow(row) {
  if (!row) return;
  $(".summary", row).focus({ preventScroll: true });
  row.scrollIntoView({ block: "nearest" });
}

function select(rows, isOn) {
  for (const box of rows.flatMap((row) => $$(".pick input", row))) box.checked = isOn;
  showSelection();
}

function showSelection() {
  const count = selected().length;
  $("#bulk").hidden = !count;
  $("#bulk span").textContent = `${count} selected`;
  if ($("#all")) Object.assign($("#all"), { checked: count > 0, indeterminate: count > 0 && count < $$(".row").length });
}

let toastTimer = 0;

function tell(text, { canUndo = false, isError = false } = {}) {
  Object.assign($("#toast"), { hidden: false, className: isError ? "error" : "" });
  $("#toast span").textContent = text;
  $("#undo").hidden = !canUndo;
  clearTimeout(toastTimer);
  if (!isError) toastTimer = setTimeout(() => ($("#toast").hidden = true), TOAST_MS);
}

async function post(action, fields) {
  let response;
  try {
    const headers = { "Content-Type": "application/json" };
    response = await fetch(`/actions/${action}`, { method: "POST", headers, body: JSON.stringify(fields) });
  } catch {
    throw new Error("The server does not answer, so that was not saved.");
  }
  const answer = await response.json().catch(() => ({ error: response.statusText }));
  if (!response.ok) throw Object.assign(new Error(answer.error), { status: response.status });
  return answer;
}

// One at a time, so that keys pressed in quick succession each find the row that the last one led to.
let turn = Promise.resolve();
const inTurn = (work) => (turn = turn.then(work).catch((error) => tell(error.message, { isError: true })));

async function change(action, fields) {
  const [rows, row, wasInBulk] = [$$(".row"), focusedRow() ?? selected()[0], $("#bulk").contains(document.activeElement)];
  const answer = await post(action, fields);
  undos.write([...undos.read(), { key: answer.undo, said: answer.said, row: row?.id }]);
  select(rows.filter((one) => fields.ids?.includes(one.dataset.id)), false);
  await refresh(true);
  tell(answer.said, { canUndo: true });
  if (row && (wasInBulk || document.activeElement === document.body)) {
    const at = rows.indexOf(row);
    focusRow([...rows.slice(at), ...rows.slice(0, at).reverse()].find((one) => one.isConnected) ?? $(".row"));
  }
}

async function undo() {
  const [last, earlier] = [undos.read().at(-1), undos.read().slice(0, -1)];
  if (!last) return tell("There is nothing to undo.");
  try {
    await post("undo", { key: last.key });
  } catch (error) {
    if (error.status < 500) undos.write(earlier);
    throw error;
  }
  undos.write(earlier);
  await refresh(true);
  tell(`Undone: ${last.said}`);
  focusRow(document.getElementById(last.row));
}

let unsavedNote = null;
// While a note waits for its turn, keys are the start of its text, and not commands.
let typedAhead = null;

async function writeNote(cards, ids) {
  const [dialog, field] = [$("#note"), $("#note textarea")];
  const notes = new Set(cards.map((card) => JSON.parse(card.dataset.note)));
  $("h2", dialog).textContent = cards.length > 1 ? `Note on ${cards.length} incidents` : "Note";
  field.value = unsavedNote ?? (notes.size === 1 ? [...notes][0] : "");
  field.value += typedAhead ?? "";
  typedAhead = null;
  dialog.returnValue = "";
  dialog.showModal();
  await new Promise((done) => dialog.addEventListener("close", done, { once: true }));
  unsavedNote = dialog.returnValue ? field.value : null;
  if (unsavedNote !== null) await change("note", { ids, note: unsavedNote });
  unsavedNote = null;
}

function act(name, cards, takesBack) {
  if (!cards.length) return $(".row") && tell("Choose an incident first, with j or k.");
  const ids = cards.map((card) => card.dataset.id);
  if (name === "note") return writeNote(cards, ids);
  if (name !== "mute") return change("verdict", { ids, verdict: name === "clear" || takesBack ? null : name });
  const areMuted = cards.every((card) => $("[data-act=mute][aria-pressed=true]", card));
  return areMuted ? change("unmute", { ids }) : change("mute", { ids, duration: MUTE_FOR });
}

function actOnChosen(name) {
  if (name === "note") typedAhead = "";
  inTurn(() => {
    const cards = selected().length ? selected() : [focusedRow() ?? $("#incident")].filter(Boolean);
    if (name === "note" && !cards.length) typedAhead = null;
    return act(name, cards);
  });
}

let lastPicked = null;

function pick(box, isRange) {
  const rows = $$(".row");
  if (box.id === "all") return select(rows, box.checked);
  const [from, to] = [lastPicked, box.closest(".row")].map((row) => rows.indexOf(row));
  select(isRange && from >= 0 ? rows.slice(Math.min(from, to), Math.max(from, to) + 1) : [], box.checked);
  lastPicked = rows[to];
}

addEventListener("click", ({ target, shiftKey, detail }) => {
  const [button, card] = [target.closest("button"), target.closest("[data-id]")];
  if (target.matches(".pick input")) return pick(target, shiftKey);
  if (!button) {
    const isPlain = target.closest(".row") && !target.closest("a, label") && getSelection().isCollapsed;
    return isPlain && $(".summary", card).click();
  }
  // The second half of a double click would land on the row that has moved up.
  if (detail > 1) return;
  const { act: name, unmute, opens } = button.dataset;
  const isOn = button.ariaPressed === "true";
  if (name && card) inTurn(() => act(name, [card], isOn));
  else if (name) actOnChosen(name);
  else if (unmute) inTurn(() => change("unmute", { number: Number(unmute) }));
  else if (opens) document.getElementById(opens).showModal();
  else if (button.id === "undo") inTurn(undo);
  else if (button.id === "dismiss") $("#toast").hidden = true;
  else if (button.id === "unselect") select(selected(), false);
});
addEventListener("submit", (event) => {
  const form = event.target;
  if (form.id === "new-mute") {
    event.preventDefault();
    inTurn(async () => {
      await change("mute", Object.fromEntries(new FormData(form)));
      for (const field of $$("input", form)) field.value = "";
    });
  } else if (form.matches("[data-filters]")) {
    event.preventDefault();
    inTurn(async () => {
      await applyFilters(form, true);
      focusRow($(".row"));
    });
  }
});
addEventListener("refreshed", showSelection);
