// @ts-check
// Links to cards, and the browser's Back button.

/** Finds the card that the address names, as #finding-ID, #change-ID or #ID. */
function linkedCard() {
  const name = location.hash.slice(1);
  return cards.find((card) => [name, `finding-${name}`, `change-${name}`].includes(card.id));
}

/**
 * Opens the card that the address names, and clears any filters that hide it. If the address names nothing on the
 * page, it says so.
 * @param {HTMLFormElement | null} form
 */
function followAddress(form) {
  const name = location.hash.slice(1);
  const card = linkedCard();
  const [warning] = all(document, "#unknown-link");
  warning.hidden = name === "" || card !== undefined || document.getElementById(name) !== null;
  if (!warning.hidden) {
    const id = name.replace(/^(finding|change)-/, "").slice(0, 40);
    warning.textContent = `This report has no finding or change “${id}”. The link may be from another report.`;
    scrollTo(0, 0);
  }
  if (!card) return;
  if (card.hidden) form?.reset();
  card.open = true;
  card.scrollIntoView();
}

/**
 * Marks the history's entry that a click is leaving, so that Back returns to where the reader was, and not to the card
 * that the entry's address names. The browser notes that place after this runs, so nothing may scroll before then.
 * @param {HTMLAnchorElement} link
 * @param {HTMLFormElement | null} form
 */
function leaveBy(link, form) {
  history.replaceState({ wasLeft: true }, "");
  if (link.hash !== location.hash) return;
  // The browser makes no entry, and raises no hashchange, for a link to the address that it already shows.
  history.pushState(null, "");
  followAddress(form);
}

/** Takes a card that the filters have hidden out of the address, so that a link to it raises a hashchange again. */
function forgetHiddenCard() {
  if (linkedCard()?.hidden) history.replaceState(null, "", location.href.split("#")[0]);
}

/** @param {HTMLFormElement | null} form */
function setUpLinks(form) {
  addEventListener("hashchange", () => {
    if (!history.state?.wasLeft) return followAddress(form);
    // The reader has come back, and the browser returns them to their place.
    all(document, "#unknown-link")[0].hidden = true;
    forgetHiddenCard();
  });
  for (const link of /** @type {HTMLAnchorElement[]} */ (all(document, 'a[href^="#"]'))) {
    link.addEventListener("click", (event) => {
      const opensElsewhere = event.ctrlKey || event.metaKey || event.shiftKey;
      if (!opensElsewhere) leaveBy(link, form);
    });
  }
  form?.addEventListener("input", forgetHiddenCard);
  followAddress(form);
}

