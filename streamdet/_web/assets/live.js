// Keeps the view up to date, and its address in step with its filters.
//
// The server renders every view. A fresh copy is patched into the page node by node, so that focus,
// selection, typed text and open records stay as they are.

const POLL_MS = 2000;
const TYPING_MS = 200;
const POINTING_MS = 1200;

const $ = (selector, root = document) => root.querySelector(selector);
const $$ = (selector, root = document) => [...root.querySelectorAll(selector)];

function holdsSelection(node) {
  const selection = getSelection();
  return !selection.isCollapsed && selection.containsNode(node, true);
}

// What somebody is working on stays, even if the server no longer lists it.
function isInUse(node) {
  return node.matches?.(".row:focus-within, .row:has(:checked)") || holdsSelection(node);
}

function patch(node, fresh, isAsked) {
  if (node.nodeType !== Node.ELEMENT_NODE) {
    if (node.data !== fresh.data && (isAsked || !holdsSelection(node))) node.data = fresh.data;
    return;
  }
  if (node.matches("[data-own], input, textarea") || (!isAsked && node.matches("select:focus"))) return;
  const isOwn = (name) => name === "open" || name === "selected";
  for (const { name } of [...node.attributes]) if (!fresh.hasAttribute(name) && !isOwn(name)) node.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (node.getAttribute(name) !== value && !isOwn(name)) node.setAttribute(name, value);
  patchChildren(node, fresh, isAsked);
}

function patchChildren(parent, fresh, isAsked) {
  const keyOf = (node) => `${node.nodeName}#${node.id ?? ""}`;
  const spare = new Map();
  for (const child of parent.childNodes) spare.set(keyOf(child), [...(spare.get(keyOf(child)) ?? []), child]);
  const pairs = [...fresh.childNodes].map((child) => [spare.get(keyOf(child))?.shift(), child]);
  const kept = new Set();
  for (const gone of [...spare.values()].flat()) {
    if (isAsked || !isInUse(gone)) gone.remove();
    else {
      kept.add(gone);
      gone.classList?.add("gone");
    }
  }
  let place = parent.firstChild;
  for (const [old, child] of pairs) {
    while (kept.has(place)) place = place.nextSibling;
    if (old && old !== place && old.contains(document.activeElement)) {
      // Moving it would lose the focus, so those before it are moved instead, when their turns come.
      place = old;
    }
    if (old && old === place) place = place.nextSibling;
    else parent.insertBefore(old ?? child, place);
    if (old) patch(old, child, isAsked);
  }
}

let [latestRequest, waitingAsked, pointedAt, shownText] = [0, 0, 0, null];

function sayOffline(text) {
  Object.assign($("#offline"), { hidden: !text, textContent: text });
  document.body.classList.toggle("offline", Boolean(text));
}

// `isAsked` if it follows something that the user did, rather than the clock.
async function refresh(isAsked) {
  if (!isAsked && waitingAsked) return;
  const request = ++latestRequest;
  let response, text;
  waitingAsked += isAsked;
  try {
    response = await fetch(location.href, { signal: AbortSignal.timeout(30000) });
    text = await response.text();
  } catch {
    return sayOffline("The server does not answer, so this may be out of date. Trying again.");
  } finally {
    waitingAsked -= isAsked;
  }
  if (request !== latestRequest) return;
  const fresh = new DOMParser().parseFromString(text, "text/html");
  if (response.status === 401) return sayOffline("The server has a new token. Open its new link, or reload to enter it.");
  if (!response.ok) return sayOffline($("#problem", fresh)?.textContent ?? response.statusText);
  sayOffline("");
  // Rows must not move under a pointer that is about to click.
  if (!isAsked && performance.now() - pointedAt < POINTING_MS) return;
  if (text === shownText && !isAsked && !$(".gone")) return;
  shownText = getSelection().isCollapsed ? text : null;
  document.title = fresh.title;
  const { isCollapsed, anchorNode, anchorOffset, focusNode, focusOffset } = getSelection();
  for (const id of ["top", "view"]) patch(document.getElementById(id), fresh.getElementById(id), isAsked);
  // Text that has moved with its row is selected again.
  const hasMoved = getSelection().anchorNode !== anchorNode || getSelection().focusNode !== focusNode;
  if (!isAsked && !isCollapsed && hasMoved && anchorNode.isConnected && focusNode.isConnected) {
    getSelection().setBaseAndExtent(anchorNode, anchorOffset, focusNode, focusOffset);
  }
  dispatchEvent(new Event("refreshed"));
}

async function poll() {
  const began = performance.now();
  try {
    if (!document.hidden) await refresh(false);
  } finally {
    // A slow view is asked for less often, so that an open tab takes little of a core.
    setTimeout(poll, Math.min(Math.max(POLL_MS, 10 * (performance.now() - began)), 5 * POLL_MS));
  }
}

function showFilters() {
  const wanted = new URLSearchParams(location.search);
  for (const field of $$("[data-filters] [name]")) {
    field.value = wanted.get(field.name) ?? "";
    if (field.selectedIndex < 0) field.selectedIndex = Math.max(0, $$("option", field).findIndex((one) => one.defaultSelected));
  }
}

let [typingTimer, isTyping] = [0, false];

function applyFilters(form, byTyping) {
  clearTimeout(typingTimer);
  const address = new URL(location.href);
  for (const [name, value] of [...new FormData(form), ["page", ""]]) {
    if (value.trim()) address.searchParams.set(name, value.trim());
    else address.searchParams.delete(name);
  }
  // One search is one step back, however many keys it took.
  if (address.href !== location.href) history[byTyping && isTyping ? "replaceState" : "pushState"](null, "", address);
  isTyping = byTyping;
  return refresh(true);
}

async function followAddress() {
  clearTimeout(typingTimer);
  isTyping = false;
  showFilters();
  await refresh(true);
}

addEventListener("input", ({ target }) => {
  if (!target.form?.matches("[data-filters]")) return;
  clearTimeout(typingTimer);
  if (target.type === "search") typingTimer = setTimeout(applyFilters, TYPING_MS, target.form, true);
  else applyFilters(target.form, false);
});
addEventListener("click", (event) => {
  const link = event.target.closest("a[data-stays]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  if (link.href !== location.href) history.pushState(null, "", link.href);
  followAddress();
});
addEventListener("popstate", followAddress);
addEventListener("pageshow", ({ persisted }) => (persisted ? followAddress() : showFilters()));
addEventListener("pointermove", ({ target }) => target.closest?.(".rows") && (pointedAt = performance.now()));
document.addEventListener("visibilitychange", () => document.hidden || refresh(false));
setTimeout(poll, POLL_MS);
