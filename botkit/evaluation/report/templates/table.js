"use strict";

// Children that are strings become text nodes, so nothing that an account wrote is ever read as markup.
function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children.filter(Boolean));
  return made;
}

function tableColumns(rows) {
  const isolated = (text) => text && element("bdi", "", text);
  const small = (...texts) =>
    element("small", "", ...texts.filter(Boolean).flatMap((text, at) => [at && " · ", isolated(text)]));
  const lines = (texts, className) => texts.map((text) => element("div", className, isolated(text)));
  const several = (column) => rows.distinct(column).length > 1;
  const platforms = several("platform");

  const account = (row) => [
    element("b", "", isolated(rows.name[row])),
    small(rows.handle[row] && rows.id[row], platforms && rows.platform[row]),
    small(rows.observed_at[row] && `as of ${rows.observed_at[row].slice(0, 10)}`),
  ];
  const score = (row) => {
    if (rows.score[row] === null) return ["–"];
    const bar = element("span", rows.verdict[row] === "Flagged" ? "bar flagged" : "bar");
    bar.style.setProperty("--share", rows.score[row]);
    // Rounding must not make a score look certain.
    return [{ "1.000": ">0.999", "0.000": "<0.001" }[rows.score[row].toFixed(3)] ?? rows.score[row].toFixed(3), bar];
  };
  const verdict = (row) => [
    element("span", rows.verdict[row] === "Flagged" ? "tag flagged" : "tag", rows.verdict[row]),
    small(rows.evidence[row].length && `from ${rows.evidence[row].join(", ")}`),
    small(rows.seen[row] && "seen in training"),
  ];
  const reasons = (row) =>
    rows.reasons[row].map((text, at) => {
      const effect = rows.effects[row][at];
      const size = element("span", effect > 0 ? "effect up" : "effect", signed(effect).replace("-", "−"));
      return element("div", "reason", size, isolated(text));
    });
  const method = (row) => [isolated(rows.method[row]), small(rows.run[row])];
  return [
    ["name", "Account", account],
    ["score", "Score", score],
    ["verdict", "Verdict", verdict],
    rows.has("label") && ["label", "Label", (row) => [rows.label[row]]],
    rows.has("reasons") && ["reasons", "Reasons, and their effect on the score", reasons],
    rows.has("warnings") && ["warnings", "Warnings", (row) => lines(rows.warnings[row], "warning")],
    rows.has("platform_labels") && ["platform_labels", "Platform’s labels", (row) => lines(rows.platform_labels[row], "tag")],
    several("datasets") && ["datasets", "Dataset", (row) => lines(rows.datasets[row], "")],
    (several("method") || several("run")) && ["method", "Method", method],
  ].filter(Boolean);
}

async function showTable() {
  const byId = (id) => document.getElementById(id);
  if (!byId("columns")) return;
  const rows = await Rows.unpack(byId("columns").textContent);
  const [form, table, columns] = [byId("filters"), byId("table"), tableColumns(rows)];
  const selects = [...form.querySelectorAll("select")];
  let [matching, page] = [rows.all, 0];

  function draw() {
    const size = Number(byId("page-size").value);
    const shown = matching.slice(page * size, (page + 1) * size);
    const line = (row) => element("tr", "", ...columns.map(([name, , cell]) => element("td", name, ...cell(row))));
    table.tBodies[0].replaceChildren(...shown.map(line));
    const [first, last, found, all] = [page * size + 1, page * size + shown.length, matching.length, rows.all.length].map(
      (count) => count.toLocaleString("en"),
    );
    const range = `${first}–${last} of ${found}${found === all ? "" : ` that match, among ${all}`}`;
    byId("count").textContent = shown.length ? range : `None of ${all} matches`;
    byId("previous").disabled = page === 0;
    byId("next").disabled = (page + 1) * size >= matching.length;
  }

  function filter() {
    const choices = selects.filter((select) => select.value).map((select) => [select.name, select.value]);
    const ends = [form.lowest, form.highest].map((input) => (input.value ? input.valueAsNumber : null));
    [matching, page] = [rows.matching(form.search.value, choices, ...ends), 0];
    // On paper the controls are gone, and this says what they were set to.
    const range = ends.some((end) => end !== null) && `score ${ends[0] ?? 0} to ${ends[1] ?? 1}`;
    const set = [form.search.value, ...choices.map(([, value]) => value), range].filter(Boolean);
    byId("count").dataset.filters = set.length ? `: ${set.join("; ")}` : "";
    draw();
  }

  for (const select of selects) {
    const values = rows.distinct(select.name);
    select.append(...values.map((value) => new Option(value, value)));
    select.hidden = values.length < 2;
  }
  for (const [name, title] of columns) {
    const heading = element("th", "", element("button", "", title));
    if (name === "score") heading.setAttribute("aria-sort", "descending");
    heading.addEventListener("click", () => {
      const before = heading.getAttribute("aria-sort");
      const descending = before ? before === "ascending" : name === "score";
      table.querySelector("[aria-sort]").removeAttribute("aria-sort");
      heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
      rows.sort(name, descending);
      filter();
    });
    table.tHead.rows[0].append(heading);
  }
  const turnTo = (next) => () => {
    page = next();
    draw();
    if (table.getBoundingClientRect().top < 0) byId("accounts").scrollIntoView();
  };
  form.addEventListener("input", filter);
  // The fields are cleared only after the event.
  form.addEventListener("reset", () => setTimeout(filter));
  form.addEventListener("submit", (event) => event.preventDefault());
  byId("page-size").addEventListener("change", turnTo(() => 0));
  byId("previous").addEventListener("click", turnTo(() => page - 1));
  byId("next").addEventListener("click", turnTo(() => page + 1));
  byId("export").addEventListener("click", () => saveCsv("accounts.csv", rows.exported(), matching));
  filter();
}

function listRange(method, [lowest, highest]) {
  const form = document.getElementById("filters");
  if (!form) return;
  form.reset();
  [form.lowest.value, form.highest.value, form.elements.method.value] = [lowest, highest, method];
  document.getElementById("accounts").scrollIntoView();
}
