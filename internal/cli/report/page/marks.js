// @ts-check
// A timeline's marks. A lane is one stop for the Tab key, and the arrow keys move along it. A tap picks the nearest
// mark, since most are too thin to hit, and two buttons reach those that lie on top of each other.

/**
 * @param {string} label
 * @param {() => void} act
 */
function newButton(label, act) {
  const button = document.createElement("button");
  button.type = "button";
  button.textContent = label;
  button.addEventListener("click", act);
  return button;
}

/**
 * Finds the mark that a pointer is on or, failing that, beside.
 * @param {Element[]} marks
 * @param {number} x
 */
function nearestMark(marks, x) {
  const distances = marks.map((mark) => {
    const box = mark.getBoundingClientRect();
    return Math.max(box.left - x, x - box.right, 0);
  });
  return distances.lastIndexOf(Math.min(...distances));
}

/** @param {HTMLElement} drawing */
function setUpMarks(drawing) {
  const marks = [...drawing.querySelectorAll(":has(> title)")];
  if (marks.length === 0) return;
  let picked = -1;
  const readout = document.createElement("div");
  const story = document.createElement("p");
  const earlier = newButton("Earlier", () => pick(picked - 1));
  const later = newButton("Later", () => pick(picked + 1));

  /** @param {number} index */
  function pick(index) {
    marks[picked]?.classList.remove("picked");
    picked = Math.max(0, Math.min(marks.length - 1, index));
    marks[picked].classList.add("picked");
    story.textContent = `${picked + 1} of ${marks.length}. ${marks[picked].textContent}`;
    readout.hidden = false;
  }
  function close() {
    marks[picked]?.classList.remove("picked");
    readout.hidden = true;
  }

  readout.className = "readout";
  readout.hidden = true;
  story.setAttribute("aria-live", "polite");
  earlier.hidden = later.hidden = marks.length === 1;
  readout.append(story, earlier, later, newButton("Close", close));
  drawing.after(readout);
  drawing.tabIndex = 0;
  drawing.addEventListener("click", (event) => pick(nearestMark(marks, event.clientX)));
  drawing.addEventListener("keyup", (event) => {
    if (event.key === "Tab") pick(picked);
  });
  drawing.addEventListener("keydown", (event) => {
    if (event.key === "Escape") close();
    const targets = { ArrowLeft: picked - 1, ArrowRight: picked + 1, Home: 0, End: marks.length, Enter: picked };
    const target = targets[event.key];
    if (target === undefined) return;
    event.preventDefault();
    pick(target);
  });
}

