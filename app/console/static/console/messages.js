// Puts the service's messages, which speak to programs, in words for someone at the console.

import { ROLES } from "./train/roles.js";

const MOST_ROWS = 10;
const FIELD_FAULT = /^Field '(?:path\.|query\.)?(\w+)[^']*': (.*)\.$/s;
const PATTERNS = new Map([
  ["name", "up to 64 letters (a to z), digits, _ and -"],
  ["alias", "a letter (a to z) and then letters, digits, _ and -"],
  ["delimiter", "one punctuation mark, or the word tab"],
]);
const ROLE = new RegExp([...ROLES.keys()].join("|"), "g");
const NAMING_IN_A_ROLE = new RegExp(`name (?:it|them|the column) in ((?:(?: or )?(?:${ROLE.source}))+)`, "g");
const REWORDINGS = [
  [/^The body is empty\..*/s, "The file is empty."],
  [/^The body\b/, "The file"],
  [/`([a-z_]+)`/g, "$1"],
  [/(^|\. )Send (?=an? |one |the )/g, "$1Use "],
  [/(?<=number,? or )null/g, "an empty cell"],
  [/Send null if/g, "Leave the cell empty if"],
  [/send an empty time/g, "choose None for Time"],
  [NAMING_IN_A_ROLE, (_, roles) => `choose ${roles.replace(ROLE, (role) => ROLES.get(role))} under Columns`],
  [/name it in group/g, "choose it under Groups"],
  [/ GET \/models lists .*/, ""],
  [/ Send "force": true to .*/, ""],
];

export const inPlainWords = (message) =>
  REWORDINGS.reduce((text, [from, to]) => text.replace(from, to), message);

/** A problem's paragraphs, in which each fault is told once. */
export function describeProblem({ message, faults, status }) {
  if (status === 401) return ["This service needs its API key."];
  const fieldFaults = faults.map(({ detail }) => detail.match(FIELD_FAULT)).filter(Boolean);
  if (fieldFaults.length) return [...Map.groupBy(fieldFaults, ([, field]) => field)].map(describeField);
  const byColumn = Map.groupBy(
    faults.filter(({ row }) => row),
    ({ column }) => column,
  );
  return [inPlainWords(message), ...[...byColumn].filter(([, own]) => own.length > 1).map(describeRows)];
}

function describeField([field, faults]) {
  const findings = [...new Set(faults.map(([, , finding]) => finding.replace(/, unable to parse.*/, "")))];
  if (findings[0].includes("match pattern") && PATTERNS.has(field))
    return `The ${field} must be ${PATTERNS.get(field)}.`;
  const choices = findings.map((finding) => finding.match(/^Input should be (.*)/)?.[1]);
  if (!choices.every(Boolean)) return `${field}: ${inPlainWords(findings.join(". "))}.`;
  const kinds = choices.join(", or ").replace(/a valid (integer, or a valid )?/g, "a ");
  return `${field} must be ${kinds.replace("a integer", "a whole number")}.`;
}

function describeRows([column, faults]) {
  const rows = faults
    .slice(0, MOST_ROWS)
    .map(({ row }) => row)
    .join(", ");
  return `The first rows at fault${column ? ` in ${column}` : ""}: ${rows}.`;
}
