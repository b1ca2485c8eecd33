// The page reads well without this. It adds filters, copying and the chart's read-out.
"use strict";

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
    list.append(...cards.sort((a, b) => newer(a, b) || a.place - b.place).map((card) => card.element));
  }

  function reveal(hash) {
    const card = cards.find(({ element }) => `#${element.id}` === hash);
    if (!card) return;
    if (card.element.hidden) {
      text.value = behaviour.value = "";
      state[0].checked = true;
      filter();
    }
    card.element.open = true;
    card.element.scrollIntoView();
  }

  form.hidden = false;
  form.addEventListener("input", (event) => (event.target === order ? sort() : filter()));
  form.addEventListener("submit", (event) => event.preventDefault());
  for (const marker of document.querySelectorAll(".markers a")) {
    marker.addEventListener("click", () => reveal(marker.getAttribute("href")));
  }
  addEventListener("hashchange", () => reveal(location.hash));
  reveal(location.hash);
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

function setUpReadout(plot) {
  const [peaks, records] = [plot.dataset.peaks, plot.dataset.records].map((text) => text.split(" ").map(Number));
  const [readout, cursor] = ["readout", "cursor"].map((id) => document.getElementById(id));
  const caption = readout.textContent;

  plot.addEventListener("pointermove", (event) => {
    const { left, width } = plot.getBoundingClientRect();
    const at = Math.min(peaks.length - 1, Math.max(0, Math.floor(((event.clientX - left) / width) * peaks.length)));
    const time = new Date((Number(plot.dataset.start) + at * plot.dataset.step) * 1000).toISOString();
    const surprise = peaks[at] ? `peak surprise ${peaks[at].toFixed(1)}` : "not scored";
    readout.textContent = `${time.slice(0, 16).replace("T", " ")} · ${records[at].toLocaleString("en")} records · ${surprise}`;
    for (const end of ["x1", "x2"]) cursor.setAttribute(end, `${(100 * (at + 0.5)) / peaks.length}%`);
    cursor.setAttribute("visibility", "visible");
  });
  plot.addEventListener("pointerleave", () => {
    readout.textContent = caption;
    cursor.setAttribute("visibility", "hidden");
  });
}

const [list, plot] = ["incidents", "plot"].map((id) => document.getElementById(id));
if (list) {
  setUpFilters(document.getElementById("filters"), list);
  list.addEventListener("toggle", unfold, true);
  list.addEventListener("click", copyCommand);
}
if (plot) setUpReadout(plot);
