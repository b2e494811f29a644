// @ts-check
// Filters, copy buttons and unfolding. The page reads well without them. Nothing here turns text into markup.

const form = /** @type {HTMLFormElement | null} */ (document.getElementById("filters"));
const cards = [.../** @type {NodeListOf<HTMLDetailsElement>} */ (document.querySelectorAll("details.finding"))];

/**
 * Shows the cards that match every menu and hold every word of the search.
 * @param {HTMLFormElement} form
 */
function setUpFilters(form) {
  const search = /** @type {HTMLInputElement} */ (form.querySelector("input"));
  const menus = [...form.querySelectorAll("select")];
  const shown = /** @type {HTMLElement} */ (document.getElementById("shown"));
  const unfold = /** @type {HTMLButtonElement} */ (document.getElementById("unfold"));
  const texts = cards.map((card) => (card.textContent ?? "").toLowerCase());
  const visible = () => cards.filter((card) => !card.hidden);
  const allOpen = () => visible().every((card) => card.open);
  const relabel = () => {
    unfold.textContent = allOpen() ? "Collapse all" : "Expand all";
  };
  const apply = () => {
    const words = search.value.toLowerCase().split(/\s+/);
    cards.forEach((card, i) => {
      const chosen = menus.every((menu) => menu.value === "" || menu.value === card.dataset[menu.name]);
      card.hidden = !(chosen && words.every((word) => texts[i].includes(word)));
    });
    const count = visible().length;
    shown.textContent = count === cards.length ? "" : `The filters show ${count} of ${cards.length}.`;
    relabel();
  };

  form.addEventListener("input", apply);
  form.addEventListener("change", apply);
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("reset", () => {
    // The event comes before the browser clears the controls.
    for (const control of [search, ...menus]) control.value = "";
    apply();
  });
  unfold.addEventListener("click", () => {
    const open = !allOpen();
    for (const card of visible()) card.open = open;
    relabel();
  });
  for (const card of cards) card.addEventListener("toggle", relabel);
  form.hidden = false;
  relabel();
}

/**
 * Copies a block, or selects it where the browser refuses the clipboard.
 * @param {Element} block
 */
function addCopyButton(block) {
  const button = document.createElement("button");
  button.type = "button";
  button.textContent = "Copy";
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(block.textContent ?? "");
      button.textContent = "Copied";
    } catch {
      getSelection()?.selectAllChildren(block);
      button.textContent = "Selected";
    }
  });
  button.addEventListener("blur", () => {
    button.textContent = "Copy";
  });
  block.after(button);
}

/** Paper cannot be unfolded, so the tables of each open card are opened for the time of printing. */
function setUpPrinting() {
  /** @type {HTMLDetailsElement[]} */
  let opened = [];
  addEventListener("beforeprint", () => {
    opened = cards.filter((card) => card.open).flatMap((card) => [...card.querySelectorAll("details")].filter((part) => !part.open));
    for (const part of opened) part.open = true;
  });
  addEventListener("afterprint", () => {
    for (const part of opened) part.open = false;
  });
}

/** Opens the finding that the address names, as in report.html#finding-ID. */
function openLinked() {
  const card = cards.find((card) => `#${card.id}` === location.hash);
  if (card) card.open = true;
}

if (form) setUpFilters(form);
document.querySelectorAll(".paste pre").forEach(addCopyButton);
setUpPrinting();
addEventListener("hashchange", openLinked);
openLinked();
