// The parts that views are made of. A site's text reaches the page only as text nodes.
const BATCH = 25;
const MORE = 200;
const PRINTED = 1000;
const REPORT_TITLE = document.title;
const TIERS = { get: "Plain HTTP", fetch: "A browser", stealthy_fetch: "A stealth browser" };
const SYNTAXES = { "json-ld": "JSON-LD", microdata: "Microdata", rdfa: "RDFa" };
const AUDITED = ["checked", "not_fetched", "kept"];
let printing = false;

const number = (count) => count.toLocaleString("en");
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const joined = (...parts) => parts.filter(Boolean).join(" · ");
const capital = (text) => text[0].toUpperCase() + text.slice(1);

// `el("p.muted", ...)`. Children that are false, empty or missing are left out.
function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const made = document.createElement(tag);
  made.classList.add(...classes);
  made.append(...children.flat(Infinity).filter(Boolean));
  return made;
}

function address(view, params = {}) {
  const query = String(new URLSearchParams(Object.entries(params).filter(([, value]) => value)));
  return `#${view}${query && `?${query}`}`;
}

const link = (href, ...children) => Object.assign(el("a", ...children), { href });
const outside = (url, text) => /^https?:\/\//i.test(url) && Object.assign(link(url, text), { target: "_blank" });
const pageLink = (page) => link(address("page", { url: data.urls[page] }), readable(data.urls[page]));
const issueLink = (issue, params) => link(address("issue", { id: issue.id, ...params }), issue.message);
const entitle = (...words) => (document.title = joined(...words, REPORT_TITLE));
const part = (title, items, ...content) => items.length > 0 && el("section", el("h3", `${title} (${number(items.length)})`), ...content);

// The view's heading. It also names the tab, the bookmark and the printed file.
function heading(text, ...title) {
  entitle(...(title.length ? title : [text]));
  return Object.assign(el("h2", text), { tabIndex: -1 });
}

// On screen it grows a batch at a time. On paper it says where it is cut.
function list(items, draw, { batch = BATCH, printed = PRINTED, into = el("div.list") } = {}) {
  const more = el("button.more");
  const whole = Object.assign(el("div.growing", into), { shown: 0 });
  whole.growTo = (count) => {
    const added = items.slice(whole.shown, count).map((item, i) => draw(item, whole.shown + i));
    into.append(...added);
    whole.shown += added.length;
    more.textContent = `Show more (${number(items.length - whole.shown)} left)`;
    more.hidden = whole.shown === items.length;
    return added[0];
  };
  more.addEventListener("click", () => Object.assign(whole.growTo(whole.shown + MORE), { tabIndex: -1 }).focus());
  whole.growTo(printing ? printed : batch);
  const cut = `… and ${number(items.length - whole.shown)} more, in the HTML report${data.workbook && ` and ${data.workbook}`}.`;
  if (!more.hidden) whole.append(printing ? el("p.muted", cut) : more);
  return whole;
}

function table(names, items, cells, options) {
  const labelled = (content, i) => {
    const cell = el("td", content);
    if (i) cell.dataset.label = names[i];
    return cell;
  };
  const into = el("table", el("thead", el("tr", names.map((name) => el("th", name)))));
  return list(items, (item) => el("tr", cells(item).map(labelled)), { ...options, into });
}

const facts = (pairs) =>
  el("dl", Object.entries(pairs).flatMap(([name, value]) => (value ? [el("dt", name), el("dd", value)] : [])));

function coverageOf(page) {
  const { coverage, note } = factsOf(page);
  return [data.coverages[coverage], note && coverage !== "closed" && readable(note)].filter(Boolean).join(": ");
}

// A sentence about the figures that are known, or "" if none is.
function traffic(pages) {
  const known = pages.filter((page) => clicksOf(page) !== null);
  if (!known.length) return "";
  const impressions = known.reduce((sum, page) => sum + trafficOf(page).impressions, 0);
  const had = `${counted(clicksOn(known), "click")} and ${counted(impressions, "impression")} ${data.during}`;
  const rest = known.length < pages.length ? ` Search Console has no figures for ${number(pages.length - known.length)} of them.` : "";
  return `${pages.length === 1 ? "This page" : "These pages"} had ${had}.${rest}`;
}

const clicks = (pages) => pages.some((page) => clicksOf(page) !== null) && el("span.clicks", counted(clicksOn(pages), "click"));

function pageLine(page, ...notes) {
  const { coverage } = factsOf(page);
  const state = !AUDITED.includes(coverage) && el("span.muted", ` · ${coverageOf(page)}`);
  const google = inspected.has(page) && el("small", `Google: ${inspected.get(page).verdict}`);
  return el("div.line", clicks([page]), pageLink(page), state, ...notes, google);
}

const pageList = (pages, options) => list(mostClickedFirst(pages), (page) => pageLine(page), options);

const differenceTable = (pages, options) =>
  table(
    ["Page", "About", "This audit", "Google"],
    mostClickedFirst(pages).flatMap((page) => inspected.get(page).differences.map((each) => ({ page, ...each }))),
    ({ page, about, ours, google, caveat }) => [pageLink(page), about, ours, [google, el("small", caveat || `Inspected on ${inspected.get(page).date}.`)]],
    options,
  );

// What changed on one page of an incident or a new issue.
function change(found) {
  if (!found) return null;
  const side = (kind, label, lines) => lines.length > 0 && el(`div.${kind}`, el("small", label), el("pre", lines.join("\n")));
  return el(
    "div.change",
    el("small", "Seen on ", link(address("page", { url: found.url }), readable(found.url))),
    el("div.sides", side("before", `Before, on ${found.before_at}`, found.before), side("now", "Now", found.now)),
    facts({ "Written by": found.emitter && capital(found.emitter), "New on the page": found.arrived.join(", ") }),
  );
}

function evidence({ message, path, value, places, syntax, block, line, excerpt }) {
  const place = joined(
    syntax && [SYNTAXES[syntax], block && `block ${block}`].filter(Boolean).join(" "),
    line && `line ${number(line)}`,
    path,
    places > 1 && `and ${counted(places - 1, "more place")} on this page`,
  );
  return el(
    "div.evidence",
    message && el("small", message),
    (syntax || excerpt || places > 1 || path?.match(/[. ]/)) && el("small", place),
    value && el("div", el("span.muted", "Found: "), el("code", value)),
    excerpt && excerpt !== value && el("pre", excerpt),
  );
}

// Only ever this page's own markup.
function evidenceOn(issue, page) {
  const example = exampleOf(issue, page);
  const kept = `This file keeps the markup of ${number(data.examplesKept)} pages for each issue.${data.workbook && ` This page's is in ${data.workbook}.`}`;
  return example ? evidence(example) : el("small", kept);
}

const badge = (grade) => el(`span.badge.${grade}`, grade);
const remedy = (issue) => el("p.fix", el("b", "Fix: "), issue.fix, issue.edit && el("small", issue.edit));
const addition = (issue) => issue.add && el("div.add", el("small", "Add this, with your own values:"), el("pre", issue.add));

// `text` is a function, so that a long list is put together only when it is asked for.
function copyButton(label, text) {
  const button = el("button.action", label);
  button.setAttribute("aria-live", "polite");
  button.addEventListener("blur", () => (button.textContent = label));
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(text());
      button.textContent = "Copied";
    } catch {
      const box = Object.assign(el("textarea", text()), { readOnly: true, ariaLabel: label });
      button.replaceWith(box); // the browser refused, so the reader copies it
      box.select();
    }
  });
  return button;
}

// Every one of the pages, a line each, as the site spells it. `-a urls_file=` reads such a file.
function urlActions(pages, name) {
  const text = () => mostClickedFirst(pages).map((page) => `${data.urls[page]}\n`).join("");
  const save = el("button.action", "Download the URLs");
  save.addEventListener("click", () => {
    const href = URL.createObjectURL(new Blob([text()], { type: "text/plain" }));
    Object.assign(link(href), { download: `${name}-urls.txt` }).click();
  });
  return pages.length ? [copyButton(`Copy ${counted(pages.length, "URL")}`, text), save] : [];
}

// What `tiercrawl ticket` prints. Its URLs are put in here, so that this file holds each only once.
function ticket(id, pages) {
  const [start, end] = data.tickets[id];
  const bytes = (text) => new TextEncoder().encode(text).length;
  const lines = [];
  let room = data.ticketBytes - bytes(start + end) - 200; // less the heading and the last line
  for (const page of mostClickedFirst(pages)) {
    const url = data.urls[page];
    const ticks = "`" + ((url.match(/`+/g) ?? []).sort().at(-1) ?? ""); // more than it has in a row, so that it stays code
    const code = ticks + (url.includes("`") ? ` ${url} ` : url) + ticks;
    const line = `- ${code}${clicksOf(page) === null ? "" : ` (${counted(clicksOf(page), "click")})`}`;
    if ((room -= bytes(line) + 1) < 0) break;
    lines.push(line);
  }
  const more = pages.length - lines.length;
  const cut = more && `… and ${number(more)} more.${data.workbook && " The audit's findings file lists them all."}`;
  return [start, pages.length && `## Pages (${number(pages.length)})`, lines.join("\n"), cut, end].filter(Boolean).join("\n\n");
}

const ticketButton = (id, pages) => copyButton("Copy the ticket", () => ticket(id, pages));
const actions = (...buttons) => el("div.actions", ...buttons);

function correction(issue) {
  const found = data.corrections[issue.id];
  if (!found) return null;
  const kinds = { "+": "added", "-": "removed", "@": "muted" };
  const line = (text) => el(`span.${kinds[text[0]] ?? "same"}`, text.startsWith("@@") ? "…" : text);
  const items = (texts) => el("ul", texts.map((text) => el("li", text)));
  const whole = found.syntax === "json-ld" ? "block" : "tags";
  return el(
    "div.correction",
    el("h3", "Corrected markup"),
    el("small", joined(readable(found.url), SYNTAXES[found.syntax], found.line && `line ${number(found.line)}`)),
    items(found.changes),
    el("pre", found.diff.map(line)),
    found.after && actions(copyButton(`Copy the corrected ${whole}`, () => found.after)),
    found.needs.length > 0 && [el("p", "Only you can supply the rest:"), items(found.needs)],
  );
}

function occurrences(issue, pages, { quoted = Infinity, ...options }) {
  const kept = new Set(issue.examples.pages);
  const sorted = mostClickedFirst(pages).sort((a, b) => clicksOf(b) - clicksOf(a) || kept.has(b) - kept.has(a));
  const tag = (state, page) => issue[state].length < issue.open.length && has(issue[state], page) && el("span.tag", state);
  const draw = (page, i) => pageLine(page, tag("regression", page), tag("new", page), i < quoted && evidenceOn(issue, page));
  return list(sorted, draw, options);
}

// Paper has no links to follow, so there an issue's line carries the start of its own view.
const issueInBrief = (issue, pages) => [
  remedy(issue),
  correction(issue) ?? addition(issue),
  issue.siteWide && evidence(issue.siteWide),
  pages.length > 1 && el("small", "Evidence is quoted for the first page only. Print the issue itself for every page's."),
  occurrences(issue, pages, { printed: 10, quoted: 1 }),
];

// `pages` are those of the issue that the view is about, and `params` carry that on.
function issueRow({ issue, pages = issue.open, state = "open" }, params, details) {
  const whole = state === "open" && pages.length === issue.open.length;
  const among = (others) => (whole ? others.length : pages.filter((page) => has(others, page)).length);
  const [regressed, fresh, stale] = [issue.regression, issue.new, issue.not_rechecked].map(among);
  const everywhere = (name, count) => (pages.length ? count === pages.length : issue.siteStates.includes(name));
  const isRegression = everywhere("regression", regressed);
  const some = `${counted(pages.length, "page")}${state === "open" ? ` of ${number(issue.open.length)}` : ""}`;
  const where = whole ? issue.where : !pages.length ? "For the whole site" : issue.emitter ? `${issue.emitter}, on ${some}` : `On ${some}`;
  const effects = new Set(whole || state === "fixed" ? [] : pages.map((page) => effectOn(issue, page).text));
  const [effect] = effects.size === 1 ? effects : [issue.effect];
  return el(
    "div.issue",
    badge(state === "fixed" ? state : isRegression ? "regression" : issue.severity),
    el(
      "div",
      !details && clicks(pages),
      issueLink(issue, params),
      regressed > 0 && !isRegression && el("span.tag", `a regression on ${counted(regressed, "page")}`),
      everywhere("new", fresh) ? el("span.tag", "new") : fresh > 0 && el("span.tag", `new on ${counted(fresh, "page")}`),
      stale > 0 && el("span.tag", `${number(stale)} not rechecked`),
      el("small", `${where}. ${state === "fixed" ? "" : effect}`),
      details || (printing && state !== "fixed" && issueInBrief(issue, pages)),
    ),
  );
}

const incidentInBrief = (incident) =>
  incident.evidence
    ? [remedy(incident), change(incident.evidence), correction({ id: incident.issue }), pageList(incident.pages, { printed: 10 })]
    : issuesOfIncident(incident).map((match) => issueRow(match));

const incidentRow = (incident) =>
  el(
    "div.issue",
    badge("regression"),
    el(
      "div",
      clicks(incident.pages),
      link(address("incident", { id: incident.id }), incident.message),
      el("small", `On ${incident.where}. ${printing ? incident.cost : ""}`),
      printing && incidentInBrief(incident),
    ),
  );

const issueList = (issues, options) => list(issues, (issue) => issueRow({ issue }), options);

function commonest(counts, pages) {
  const names = Object.entries(counts).sort((a, b) => b[1] - a[1]);
  const shown = names.slice(0, 12).map(([name, count]) => (count < pages ? `${name}\u00a0(${number(count)})` : name));
  return [...shown, names.length > 12 && `and ${number(names.length - 12)} more`].filter(Boolean).join(", ") || "–";
}

const templateName = (name) => data.sections[name];
const templateLink = (name) => link(address("template", { id: name }), templateName(name));
