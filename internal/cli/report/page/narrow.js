// @ts-check
// Hiding the rows, lanes and commands that the filters leave out. Whatever is hidden is counted where it was.

/** A table that is not itself folded shows this many rows until its button is pressed. */
const firstRows = 10;

/**
 * Writes in a part of the page how many of its items are shown, unless all are.
 * @param {HTMLElement} part
 * @param {HTMLElement[]} items
 */
function noteShown(part, items) {
  const shown = items.filter((item) => !item.hidden).length;
  all(part, ".narrowed")[0].textContent = shown === items.length ? "" : `the filters show ${shown} of ${items.length}`;
}

/**
 * Folds away the rows past the first few, and counts them on the table's button. A print has them all.
 * @param {HTMLElement} listing
 */
function foldRows(listing) {
  const [button] = all(listing, ".all-rows");
  if (!button) return;
  const rows = all(listing, "tbody tr:not([hidden])");
  const isExpanded = button.getAttribute("aria-expanded") === "true";
  rows.forEach((row, index) => row.classList.toggle("folded", !isExpanded && index >= firstRows));
  button.hidden = rows.length <= firstRows;
  button.textContent = isExpanded ? `Show the first ${firstRows}` : `Show all ${rows.length}`;
}

/** @param {HTMLElement} listing */
function setUpRowFolding(listing) {
  const button = newButton("", () => {
    const wasExpanded = button.getAttribute("aria-expanded") === "true";
    button.setAttribute("aria-expanded", String(!wasExpanded));
    foldRows(listing);
    if (wasExpanded) button.scrollIntoView({ block: "nearest" });
  });
  button.className = "all-rows";
  button.setAttribute("aria-expanded", "false");
  listing.append(button);
  foldRows(listing);
}

/**
 * @param {HTMLElement} listing
 * @param {(row: HTMLElement) => boolean} isShown
 */
function narrowTable(listing, isShown) {
  const rows = all(listing, "tbody tr");
  for (const row of rows) row.hidden = !isShown(row);
  all(listing, ".scroll")[0].hidden = rows.every((row) => row.hidden);
  noteShown(listing, rows);
  foldRows(listing);
}

/**
 * Narrows a timeline, and unfolds its later lanes if the filters have picked some of those.
 * @param {HTMLElement} timeline
 * @param {(lane: HTMLElement) => boolean} isShown
 */
function narrowLanes(timeline, isShown) {
  const lanes = all(timeline, ".lane.loss");
  for (const lane of lanes) lane.hidden = !isShown(lane);
  for (const group of all(timeline, ".lanes, .later")) {
    group.hidden = all(group, ".lane").every((lane) => lane.hidden);
  }
  noteShown(timeline, lanes);
  const [later] = /** @type {HTMLDetailsElement[]} */ (all(timeline, ".later"));
  if (!later) return;
  const wasNarrowed = later.classList.contains("picked-from");
  const isNarrowed = lanes.some((lane) => lane.hidden);
  later.classList.toggle("picked-from", isNarrowed);
  if (isNarrowed || wasNarrowed) later.open = isNarrowed;
}

/**
 * Narrows the steps that mend a card's losses. Copy takes only the commands that are left.
 * @param {HTMLElement} section
 * @param {(step: HTMLElement) => boolean} isShown
 */
function narrowMend(section, isShown) {
  for (const step of all(section, "[data-of]")) step.hidden = !isShown(step);
  for (const block of all(section, ".commands")) {
    block.hidden = all(block, ".command").every((command) => command.hidden);
  }
  noteShown(section, all(section, ".command"));
}

/**
 * Makes a test for the items that have the search's words. A word that no item has brought the card up for some other
 * part of it, and is not asked of them.
 * @param {HTMLElement[]} items
 * @param {string[]} words
 * @returns {(item: HTMLElement) => boolean}
 */
function havingWords(items, words) {
  const found = words.filter((word) => items.some((item) => textOf(item).includes(word)));
  return (item) => found.every((word) => textOf(item).includes(word));
}

/**
 * Narrows the parts of a card that is shown. A part that is about no one holder stays whoever is picked. So does every
 * part if the holder lost nothing itself, as when a bucket's policy refused it: the bucket's command is then its mend.
 * @param {HTMLElement} card
 * @param {Filters} filters
 */
function narrowWithin(card, { words, holder }) {
  const losses = all(card, ".lane.loss, .lost tbody tr");
  const theirLosses = losses.filter((loss) => isOfHolder(loss, holder));
  const keepsAll = theirLosses.length === 0;
  /** @param {HTMLElement} part */
  const isTheirs = (part) => keepsAll || holdersOf(part).length === 0 || isOfHolder(part, holder);

  for (const timeline of all(card, ".timeline")) {
    const hasWords = havingWords(all(timeline, ".lane.loss").filter(isTheirs), words);
    narrowLanes(timeline, (lane) => isTheirs(lane) && hasWords(lane));
  }
  for (const listing of all(card, ".listing")) {
    const hasWords = havingWords(all(listing, "tbody tr").filter(isTheirs), words);
    narrowTable(listing, (row) => isTheirs(row) && hasWords(row));
  }
  for (const section of all(card, ".mend")) narrowMend(section, isTheirs);
  for (const note of all(card, ".for-all")) note.hidden = losses.every(isTheirs);
}

