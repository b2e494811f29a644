// @ts-check
// Unfolding, copy buttons and printing. The page reads well without any script.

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
 * Gives a block's text without the commands that the filters hide. A command ends with the line feed that parts it from
 * the next. That is dropped from the last one shown, or a paste would run it at once.
 * @param {Element} block
 */
function shownText(block) {
  const commands = all(block, ".command");
  if (commands.length === 0) return block.textContent ?? "";
  const shown = commands.filter((command) => !command.hidden);
  return shown.map((command) => command.textContent).join("").replace(/\n$/, "");
}

/**
 * Copies a block, or selects it where the browser refuses the clipboard.
 * @param {Element} block
 */
function addCopyButton(block) {
  const button = newButton("Copy", async () => {
    try {
      await navigator.clipboard.writeText(shownText(block));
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

if (form) setUpFilters(form);
all(document, "#unfold").forEach(setUpUnfolding);
all(document, ".paste pre").forEach(addCopyButton);
all(document, ".lane svg").forEach(setUpMarks);
all(document, "section.listing").forEach(setUpRowFolding);
setUpPrinting();
setUpLinks(form);
