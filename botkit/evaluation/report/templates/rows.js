"use strict";

// The table's data: an array for each column, so a row is a number. Rows start in falling order of score.
class Rows {
  static async unpack(packed) {
    const text = atob(packed);
    const bytes = new Uint8Array(text.length);
    for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
    const json = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
    return new Rows(await new Response(json).json());
  }

  constructor(columns) {
    Object.assign(this, columns);
    this.all = Array.from(this.id.keys());
    this.order = this.all;
    this.name = this.all.map((row) => this.handle[row] || this.id[row]);
    this.outcome = this.all.map((row) => this.outcomeOf(row));
    this.notes = this.all.map((row) => this.notesOf(row));
  }

  outcomeOf(row) {
    const [label, verdict] = [this.label[row], this.verdict[row]];
    if (label === "human" && verdict === "Flagged") return ["Human", "Human, but flagged"];
    if (label === "bot" && verdict === "Not flagged") return ["Bot", "Bot, but not flagged"];
    return { bot: "Bot", human: "Human" }[label] ?? "No label";
  }

  notesOf(row) {
    const notes = [this.warnings[row].length ? "With a warning" : "With no warning"];
    if (this.platform_labels[row].length) notes.push("Labelled by the platform");
    if (this.seen[row]) notes.push("Seen in training");
    return notes;
  }

  distinct(column) {
    const found = new Set();
    for (const cell of this[column]) Array.isArray(cell) ? cell.forEach((one) => found.add(one)) : found.add(cell);
    return [...found].sort();
  }

  has(column) {
    return this[column].some((cell) => cell.length);
  }

  // Rows with nothing in the column go last, whichever way it is sorted.
  sort(column, descending) {
    const keys = this[column].map((cell) => (Array.isArray(cell) ? cell.join(" ") : cell));
    const compare = column === "score" ? (a, b) => a - b : new Intl.Collator("en", { numeric: true }).compare;
    const sign = descending ? -1 : 1;
    const isEmpty = (row) => keys[row] === null || keys[row] === "";
    const filled = this.all.filter((row) => !isEmpty(row)).sort((a, b) => sign * compare(keys[a], keys[b]));
    this.order = filled.concat(this.all.filter(isEmpty));
  }

  static folded(text) {
    return text.normalize("NFKC").toLowerCase();
  }

  // Every word must occur in the row. `choices` holds pairs of a column and a value that it must have.
  matching(search, choices, lowest, highest) {
    const words = Rows.folded(search).split(/\s+/).filter(Boolean);
    if (words.length) {
      const searched = [this.id, this.platform, this.datasets, this.reasons, this.warnings, this.platform_labels];
      this.text ??= this.all.map((row) => Rows.folded(`@${this.handle[row]}\n${searched.map((one) => one[row]).join("\n")}`));
    }
    const holds = (cell, value) => (Array.isArray(cell) ? cell.includes(value) : cell === value);
    // As in the histogram, a range leaves out its upper end, unless that is 1.
    const inRange = (score) => score !== null && score >= (lowest ?? 0) && (score < highest || (highest ?? 1) >= 1);
    return this.order.filter(
      (row) =>
        ((lowest === null && highest === null) || inRange(this.score[row])) &&
        choices.every(([column, value]) => holds(this[column][row], value)) &&
        words.every((word) => this.text[row].includes(word)),
    );
  }

  exported() {
    const plain = (column) => (row) => this[column][row];
    const joined = (column) => (row) => this[column][row].join(" | ");
    return {
      ...Object.fromEntries(["id", "platform", "handle"].map((column) => [column, plain(column)])),
      datasets: joined("datasets"),
      ...Object.fromEntries(["score", "threshold", "verdict", "label"].map((column) => [column, plain(column)])),
      reasons: (row) => this.reasons[row].map((text, at) => `${text} (${signed(this.effects[row][at])})`).join(" | "),
      ...Object.fromEntries(["warnings", "platform_labels", "evidence"].map((column) => [column, joined(column)])),
      ...Object.fromEntries(["seen", "observed_at", "method", "run"].map((column) => [column, plain(column)])),
    };
  }
}

function signed(effect) {
  return `${effect < 0 ? "-" : "+"}${Math.abs(effect).toFixed(Math.abs(effect) < 0.005 ? 3 : 2)}`;
}
