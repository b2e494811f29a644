// @ts-check
// The filters. The page's three scripts are joined into one module, and none of them turns text into markup.

/** @typedef {{name: string, account: string}} WantedHolder A holder as the page spells it, and its account if known. */
/** @typedef {{words: string[], holder: WantedHolder, menus: HTMLSelectElement[]}} Filters */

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

/** @param {Element} element */
function textOf(element) {
  if (!searchable.has(element)) searchable.set(element, (element.textContent ?? "").toLowerCase());
  return searchable.get(element) ?? "";
}

/**
 * Reads a holder as a person gives it: an ARN with any path or session, role/NAME, or a name alone.
 * @param {string} text
 * @returns {WantedHolder}
 */
function parseHolder(text) {
  const given = text.trim().toLowerCase();
  const arn = given.match(/^arn:[\w-]+:(?:iam|sts)::(\d{12}):(role|user|group|assumed-role)\/(.+)$/);
  if (!arn) {
    return { name: given.replace(/^system:serviceaccount:([^:]+):/, "serviceaccount/$1/"), account: "" };
  }
  const [, account, kind, rest] = arn;
  const segments = rest.split("/");
  const name = kind === "assumed-role" ? `role/${segments[0]}` : `${kind}/${segments.at(-1)}`;
  return { name, account };
}

/**
 * @param {HTMLElement} element
 * @param {WantedHolder} wanted
 */
function isOfHolder(element, wanted) {
  const holders = [element.dataset.holder ?? "", element.dataset.of ?? ""].map((holder) => holder.toLowerCase());
  return wanted.name === "" || holders.some((holder) => holder === wanted.name || holder.endsWith(`/${wanted.name}`));
}

/**
 * Reports whether a card, or a row that is in no finding, fits every filter.
 * @param {HTMLElement} element
 * @param {Filters} filters
 */
function fits(element, { words, holder, menus }) {
  const isChosen = menus.every((menu) => menu.value === "" || menu.value === element.dataset[menu.name]);
  const inAccount = holder.account === "" || [holder.account, ""].includes(element.dataset.account ?? "");
  const hasHolder = () => [element, ...all(element, "[data-holder]")].some((part) => isOfHolder(part, holder));
  return isChosen && inAccount && words.every((word) => textOf(element).includes(word)) && hasHolder();
}

/**
 * Hides the rows of a table that fail a test, and says how many are left. It returns whether any was hidden.
 * @param {HTMLElement} listing
 * @param {(row: HTMLElement) => boolean} isShown
 */
function narrow(listing, isShown) {
  const rows = all(listing, "tbody tr");
  for (const row of rows) row.hidden = !isShown(row);
  const shown = rows.filter((row) => !row.hidden).length;
  all(listing, ".narrowed")[0].textContent = shown === rows.length ? "" : `the filters show ${shown} of ${rows.length}`;
  all(listing, ".scroll")[0].hidden = shown === 0;
  return shown < rows.length;
}

/**
 * Narrows the lanes and tables of a card that is shown. A word that brought the card up for some other part of it
 * leaves a table whole, and a row that is about no one holder stays whoever is picked.
 * @param {HTMLElement} card
 * @param {Filters} filters
 */
function narrowWithin(card, { words, holder }) {
  const isAboutThem = (/** @type {HTMLElement} */ part) => !part.dataset.holder || isOfHolder(part, holder);
  const lanes = all(card, ".timeline [data-holder]");
  for (const lane of lanes) lane.hidden = !isAboutThem(lane);
  const hasNoLane = lanes.length > 0 && lanes.every((lane) => lane.hidden);
  for (const timeline of all(card, ".timeline")) timeline.hidden = hasNoLane;
  const listings = /** @type {HTMLDetailsElement[]} */ (all(card, ".listing"));
  for (const listing of listings) {
    const found = words.filter((word) => all(listing, "tbody tr").some((row) => textOf(row).includes(word)));
    narrow(listing, (row) => isAboutThem(row) && found.every((word) => textOf(row).includes(word)));
  }
  if (hasNoLane) listings[0].open = true; // it lists the losses that are not drawn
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
    narrow(panel, (row) => {
      const card = document.getElementById(`finding-${row.dataset.finding}`);
      return card ? !card.hidden : fits(row, filters);
    });
  }
  all(document, "#shown")[0].textContent = countShown(cards, "The filters show");
  for (const note of all(document, "#changes > h2 .narrowed")) {
    note.textContent = countShown(all(document, ".change"), "the filters show");
  }
}

/**
 * Says how many of some cards are shown, unless all are.
 * @param {HTMLElement[]} some
 * @param {string} opening
 */
function countShown(some, opening) {
  const count = some.filter((card) => !card.hidden).length;
  return count === some.length ? "" : `${opening} ${count} of ${some.length}`;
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
}

