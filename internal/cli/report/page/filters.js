// @ts-check
// The filter bar. The page's scripts are joined into one module, and none of them turns text into markup.

/** @typedef {{words: string[], holder: Holder, menus: HTMLSelectElement[]}} Filters */

/**
 * @param {ParentNode} parent
 * @param {string} selector
 */
function all(parent, selector) {
  return [.../** @type {NodeListOf<HTMLElement>} */ (parent.querySelectorAll(selector))];
}

// A card is a finding or a change.
const cards = /** @type {HTMLDetailsElement[]} */ (all(document, "details.finding"));

/** @type {Map<Element, string>} */
const searchable = new Map();

/**
 * Gives the text that a search looks in. A lane's holder is written above it, so that is added.
 * @param {HTMLElement} element
 */
function textOf(element) {
  if (!searchable.has(element)) {
    searchable.set(element, `${element.dataset.holder ?? ""} ${element.textContent}`.toLowerCase());
  }
  return searchable.get(element) ?? "";
}

/**
 * Reports whether a card, or a row that is in no finding, fits every filter.
 * @param {HTMLElement} element
 * @param {Filters} filters
 */
function fits(element, { words, holder, menus }) {
  const isChosen = menus.every((menu) => menu.value === "" || menu.value === element.dataset[menu.name]);
  const hasHolder = () => [element, ...all(element, "[data-holder]")].some((part) => isOfHolder(part, holder));
  return isChosen && words.every((word) => textOf(element).includes(word)) && hasHolder();
}

/**
 * Says which filters are set and how many cards they leave. A print has this in place of the bar.
 * @param {HTMLFormElement} form
 */
function describeFilters(form) {
  const controls = /** @type {HTMLInputElement[]} */ (all(form, "input, select"));
  const set = controls.filter((control) => control.value.trim() !== "");
  if (set.length === 0) return "";
  const names = set.map((control) => `${control.name} “${control.value.trim()}”`).join(", ");
  const shown = cards.filter((card) => !card.hidden).length;
  const count = cards.length > 0 ? ` The filters show ${shown} of ${cards.length}.` : "";
  return `Filtered by ${names}.${count}`;
}

/** @param {HTMLFormElement} form */
function applyFilters(form) {
  const [search, holder] = /** @type {HTMLInputElement[]} */ (all(form, "input"));
  const filters = {
    words: search.value.toLowerCase().split(/\s+/).filter(Boolean),
    holder: parseHolder(holder.value),
    menus: /** @type {HTMLSelectElement[]} */ (all(form, "select")),
  };
  for (const card of cards) {
    card.hidden = !fits(card, filters);
    if (!card.hidden) narrowWithin(card, filters);
  }
  for (const panel of all(document, ".panel.listing")) {
    narrowTable(panel, (row) => {
      const card = document.getElementById(`finding-${row.dataset.finding}`);
      return card ? !card.hidden : fits(row, filters);
    });
  }
  for (const changes of all(document, "#changes")) noteShown(changes, all(changes, ".change"));
  all(document, "#shown")[0].textContent = describeFilters(form);
}

/**
 * Gives the style sheet the bar's height, which depends on how its controls wrap. Whatever is scrolled to then stops
 * below the bar.
 * @param {HTMLFormElement} form
 */
function measureBar(form) {
  document.documentElement.style.setProperty("--bar", `${form.offsetHeight}px`);
}

/** @param {HTMLFormElement} form */
function setUpFilters(form) {
  form.addEventListener("input", () => applyFilters(form));
  form.addEventListener("change", () => applyFilters(form));
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("reset", () => {
    // The event comes before the browser clears the controls.
    for (const control of /** @type {HTMLInputElement[]} */ (all(form, "input, select"))) control.value = "";
    applyFilters(form);
  });
  form.hidden = false;
  measureBar(form); // the observer's first call is too late for the link that the page was opened with
  new ResizeObserver(() => measureBar(form)).observe(form);
}

