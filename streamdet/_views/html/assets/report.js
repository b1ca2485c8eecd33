// The report reads well without this. It adds filters and copying.
//
// The address holds the filters and the incident that was opened last, as in #i9f2c41d07a6be311?state=bad.

function setUpFilters(form, list) {
  const cards = [...list.children].map((element, place) => ({ element, place, text: null }));
  const { text, state, behaviour, order } = form.elements;

  function textOf(card) {
    const { id, dataset, firstElementChild: summary } = card.element;
    card.text ??= `${id.slice(1)} ${dataset.names} ${summary.querySelector(".what").textContent}`.toLowerCase();
    return card.text;
  }

  function testFor(word) {
    // A whole address must not find its longer neighbours: 10.0.0.1 is not 10.0.0.17.
    if (!/^\d+(\.\d+){3}$/.test(word)) return (card) => textOf(card).includes(word);
    const address = new RegExp(`(^|[^\\d.])${word.replaceAll(".", "\\.")}(?!\\d)`);
    return (card) => address.test(textOf(card));
  }

  function filter() {
    const tests = text.value.toLowerCase().split(/\s+/).filter(Boolean).map(testFor);
    for (const card of cards) {
      const { classList, dataset } = card.element;
      card.element.hidden = !(
        (!state.value || classList.contains(state.value)) &&
        (!behaviour.value || dataset.behaviour === behaviour.value) &&
        tests.every((test) => test(card))
      );
    }
    list.hidden = cards.every((card) => card.element.hidden);
    document.getElementById("no-match").hidden = !list.hidden;
  }

  function sort() {
    const newer = (a, b) => (order.value ? b.element.dataset.time - a.element.dataset.time : 0);
    const sorted = cards.sort((a, b) => newer(a, b) || a.place - b.place).map((card) => card.element);
    if (sorted.some((element, place) => element !== list.children[place])) list.append(...sorted);
  }

  let [opened, isTyping] = [null, false];

  function remember(how) {
    const filters = new URLSearchParams([...new FormData(form)].filter(([, value]) => value)).toString();
    const hash = `#${opened && !opened.hidden ? opened.id : ""}${filters && "?"}${filters}`;
    if (hash !== (location.hash || "#")) history[how](null, "", hash);
  }

  function follow() {
    const [id, query] = location.hash.slice(1).split("?");
    const filters = new URLSearchParams(query);
    form.reset();
    for (const name of ["text", "state", "behaviour", "order"]) form.elements[name].value = filters.get(name) ?? "";
    sort();
    filter();
    const wanted = cards.find(({ element }) => element.id === id)?.element ?? null;
    if (opened && opened !== wanted) opened.open = false;
    [opened, isTyping] = [wanted, false];
    if (opened) {
      opened.open = true;
      opened.scrollIntoView();
    }
  }

  form.hidden = false;
  form.addEventListener("input", ({ target }) => {
    (target === order ? sort : filter)();
    remember(isTyping && target === text ? "replaceState" : "pushState");
    isTyping = target === text;
  });
  form.addEventListener("submit", (event) => event.preventDefault());
  list.addEventListener("click", ({ target }) => {
    const card = target.closest(".card > summary")?.parentNode;
    if (!card) return;
    // The click has yet to open or close it.
    const others = [...list.querySelectorAll(".card[open]")].filter((one) => one !== card);
    opened = card.open ? (others.includes(opened) ? opened : (others.at(-1) ?? null)) : card;
    isTyping = false;
    remember("pushState");
  });
  addEventListener("popstate", follow);
  follow();
}

function unfold({ target: card }) {
  // The markup is the template's own, escaped like the rest of the page.
  const story = card.querySelector("noscript");
  if (story) story.outerHTML = story.textContent;
}

async function copyCommand({ target: button }) {
  if (!button.matches("button")) return;
  const code = button.previousElementSibling;
  try {
    await navigator.clipboard.writeText(code.textContent);
    button.textContent = "Copied";
  } catch {
    // A page served over plain HTTP has no clipboard API.
    getSelection().selectAllChildren(code);
    button.textContent = document.execCommand("copy") ? "Copied" : "Selected";
  }
  setTimeout(() => (button.textContent = "Copy"), 1500);
}

const list = document.getElementById("incidents");
if (list) {
  setUpFilters(document.getElementById("filters"), list);
  list.addEventListener("toggle", unfold, true);
  list.addEventListener("click", copyCommand);
}
