// @ts-check
// Unfolding, copy buttons, printing and links. The page reads well without any script.

const form = /** @type {HTMLFormElement | null} */ (document.getElementById("filters"));

/** @param {HTMLElement} button */
function setUpUnfolding(button) {
  const visible = () => cards.filter((card) => !card.hidden);
  const allOpen = () => visible().every((card) => card.open);
  const relabel = () => {
    button.textContent = allOpen() ? "Collapse all" : "Expand all";
  };
  button.addEventListener("click", () => {
    const open = !allOpen();
    for (const card of visible()) card.open = open;
    relabel();
  });
  for (const card of cards) card.addEventListener("toggle", relabel);
  for (const event of ["input", "reset"]) form?.addEventListener(event, relabel);
  relabel();
}

/**
 * Copies a block, or selects it where the browser refuses the clipboard.
 * @param {Element} block
 */
function addCopyButton(block) {
  const button = newButton("Copy", async () => {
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

/** Paper cannot be unfolded, so every card and table is opened for the time of printing. */
function setUpPrinting() {
  /** @type {HTMLDetailsElement[]} */
  let opened = [];
  addEventListener("beforeprint", () => {
    opened = /** @type {HTMLDetailsElement[]} */ (all(document, "details:not([open])"));
    for (const part of opened) part.open = true;
  });
  addEventListener("afterprint", () => {
    for (const part of opened) part.open = false;
  });
}

/**
 * Opens the card that an address names, as in report.html#finding-ID, and clears any filters that hide it.
 * @param {string} hash
 */
function openLinked(hash) {
  const card = cards.find((card) => `#${card.id}` === hash);
  if (!card) return;
  if (card.hidden) form?.reset();
  card.open = true;
  card.scrollIntoView();
}

if (form) setUpFilters(form);
all(document, "#unfold").forEach(setUpUnfolding);
all(document, ".paste pre").forEach(addCopyButton);
all(document, ".lane svg").forEach(setUpMarks);
setUpPrinting();
addEventListener("hashchange", () => openLinked(location.hash));
// A link to the address that is already shown raises no hashchange.
for (const link of /** @type {HTMLAnchorElement[]} */ (all(document, 'a[href^="#finding-"], a[href^="#change-"]'))) {
  link.addEventListener("click", () => openLinked(link.hash));
}
openLinked(location.hash);
