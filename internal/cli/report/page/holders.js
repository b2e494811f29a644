// @ts-check
// Telling whether two texts name one holder. Both what a person types and what the page shows can be an ARN, so both
// are read by parseHolder.

/**
 * @typedef {object} Holder
 * @property {string} name KIND/NAME, or a name alone, in lower case. It is empty for no holder.
 * @property {string} account Empty if the text gives none.
 * @property {string} [shorter] A secret's name without its last seven characters, which may be AWS's random suffix.
 */

/** @typedef {{name: string, service: string, prefix: string}} ResourceKind How the ARNs of one kind begin. */

/** @type {ResourceKind[]} */
const resourceKinds = JSON.parse(document.getElementById("filters")?.dataset.resourceKinds ?? "[]");

/**
 * Drops the path of a role, user or group, and the session of an assumed role.
 * @param {string} text
 */
function plainName(text) {
  return text
    .replace(/^assumed-role\/([^/]+).*$/, "role/$1")
    .replace(/^(role|user|group)\/.*\/([^/]+)$/, "$1/$2")
    .replace(/^system:serviceaccount:([^:]+):/, "serviceaccount/$1/");
}

/**
 * Names the holder that an ARN is of. The ARN may go on to a part of it, such as an object or a function's alias.
 * @param {string} service
 * @param {string} account
 * @param {string} resource
 */
function nameInARN(service, account, resource) {
  const kind = resourceKinds.find((kind) => kind.service === service && resource.startsWith(kind.prefix));
  if (kind) {
    const endOfName = kind.name === "bucket" ? "/" : ":"; // other names can hold a slash, as repository/team/api does
    const [name] = resource.slice(kind.prefix.length).split(endOfName);
    return `${kind.name}/${name}`;
  }
  if (resource === "root") return `account ${account}`;
  const addon = resource.match(/^addon\/[^/]+\/([^/]+)/); // addon/CLUSTER/NAME/ID
  return addon ? `addon/${addon[1]}` : plainName(resource);
}

/**
 * Reads an ARN, KIND/NAME with any path or session, a service account's user name, or a name alone.
 * @param {string} text
 * @returns {Holder}
 */
function parseHolder(text) {
  const given = text.trim().toLowerCase();
  const arn = given.match(/^arn:[^:]*:([^:]*):[^:]*:([^:]*):(.+)$/);
  if (!arn) return { name: plainName(given), account: "" };
  const [, service, account, resource] = arn;
  const name = nameInARN(service, account, resource);
  const shorter = name.match(/^(secret\/.+)-[a-z0-9]{6}$/)?.[1];
  return { name, account, shorter };
}

/** @type {Map<HTMLElement, Holder[]>} */
const parsedHolders = new Map();

/**
 * Lists the holders that an element is about. One that is not named by an ARN is in the account of its card or row.
 * @param {HTMLElement} element
 * @returns {Holder[]}
 */
function holdersOf(element) {
  const known = parsedHolders.get(element);
  if (known) return known;
  const accountAround = element.closest('[data-account]:not([data-account=""])')?.getAttribute("data-account") ?? "";
  const names = [element.dataset.holder ?? "", ...(element.dataset.of ?? "").split("\n")].filter(Boolean);
  const holders = names.map(parseHolder).map((holder) => ({ ...holder, account: holder.account || accountAround }));
  parsedHolders.set(element, holders);
  return holders;
}

/**
 * @param {Holder} holder
 * @param {Holder} wanted
 */
function isSameHolder(holder, wanted) {
  const accountsDiffer = holder.account !== "" && wanted.account !== "" && holder.account !== wanted.account;
  if (accountsDiffer) return false;
  const hasName = (/** @type {string} */ name) => name === wanted.name || name.endsWith(`/${wanted.name}`);
  return hasName(holder.name) || hasName(holder.shorter ?? "") || holder.name === wanted.shorter;
}

/**
 * Reports whether an element is about the wanted holder. Every element is, while none is wanted.
 * @param {HTMLElement} element
 * @param {Holder} wanted
 */
function isOfHolder(element, wanted) {
  return wanted.name === "" || holdersOf(element).some((holder) => isSameHolder(holder, wanted));
}

