"use strict";
// A site's text reaches the page only as text nodes. Lists are drawn a batch at a time.
const BATCH = { issues: 50, patterns: 10, urls: 5 };
const MORE = 200;
const TYPING_PAUSE_MS = 120;

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const number = (count) => count.toLocaleString("en");
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const byUrl = (a, b) => (data.urls[a] < data.urls[b] ? -1 : 1);

for (const issue of data.issues) {
  for (const pages of [issue.open, issue.new, issue.fixed, issue.not_rechecked]) {
    for (let i = 1; i < pages.length; i++) pages[i] += pages[i - 1]; // stored as gaps
  }
  const snippets = Object.values(issue.examples).flatMap(([, path, value]) => [path, value]);
  const words = [issue.message, issue.code, issue.type, issue.feature, issue.fix, ...snippets];
  issue.text = words.join("\n").toLowerCase();
}

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children.filter(Boolean));
  return made;
}

function link(page) {
  const url = data.urls[page];
  const made = element("a", "", url);
  if (/^https?:\/\//.test(url)) Object.assign(made, { href: url, target: "_blank" });
  return made;
}

function urlLine(page, note) {
  return element("div", "url", link(page), note && element("span", "muted", ` · ${note}`));
}

function lazyList(items, batch, draw) {
  const more = element("button", "");
  const list = element("div", "", more);
  let shown = 0;
  const show = (count) => {
    more.before(...items.slice(shown, (shown += count)).map(draw));
    more.textContent = `Show more (${number(items.length - shown)} left)`;
    if (shown >= items.length) more.remove();
  };
  more.addEventListener("click", () => show(MORE));
  show(batch);
  return list;
}

function fillOnOpening(details, draw) {
  details.addEventListener("toggle", () => details.append(draw()), { once: true });
  return details;
}

function snippet(path, value) {
  if (!value) return path && element("p", "muted", "At ", element("code", "", path));
  return element("pre", "", [path, value].filter(Boolean).join("\n"));
}

function byPattern(pages) {
  const groups = new Map();
  for (const page of pages) {
    const pattern = data.patternOf[page];
    if (!groups.has(pattern)) groups.set(pattern, []);
    groups.get(pattern).push(page);
  }
  return [...groups].sort((a, b) => b[1].length - a[1].length);
}

function drawGroup(examples, [pattern, pages], noteOf) {
  const [example, path, value] = examples[pattern];
  return element(
    "div", "group",
    element("code", "", data.patterns[pattern]), ` · ${counted(pages.length, "page")}`,
    snippet(path, value),
    value && pages.length > 1 && element("p", "muted", "Snippet from ", link(example)),
    lazyList(pages.sort(byUrl), BATCH.urls, (page) => urlLine(page, noteOf(page))),
  );
}

function drawBody(issue, groups, state) {
  const examples = state === "fixed" ? issue.fixedExamples : issue.examples;
  const fresh = new Set(issue.new);
  const stale = new Set(issue.not_rechecked);
  const noteOf = (page) => (fresh.has(page) && "new") || (stale.has(page) && "not rechecked");
  return element(
    "div", "body",
    element("p", "fix", element("b", "", "Fix: "), issue.fix),
    issue.add && state !== "fixed" && element("p", "muted", "For example, with your own values:"),
    issue.add && state !== "fixed" && element("pre", "add", issue.add),
    issue.siteWide && snippet(issue.path, issue.value),
    lazyList(groups, BATCH.patterns, (group) => drawGroup(examples, group, noteOf)),
  );
}

function drawIssue({ issue, pages, siteWide }, state) {
  const groups = byPattern(pages);
  const where = groups.slice(0, 3).map(([pattern]) => data.patterns[pattern]).join(", ");
  const fresh = state === "open" && issue.new.length && `new on ${counted(issue.new.length, "page")}`;
  const unseen = new Set(state === "open" ? issue.not_rechecked : []);
  const staleCount = unseen.size && pages.filter((page) => unseen.has(page)).length;
  const stale = staleCount && `${number(staleCount)} not rechecked`;
  const about = [issue.type, issue.feature, where + (groups.length > 3 ? ", …" : ""), fresh, stale];
  const [tone, badge] = state === "fixed" ? ["checked", "fixed"] : [issue.severity, issue.severity];
  const summary = element(
    "summary", "",
    element("span", `badge ${tone}`, badge),
    element("span", "", issue.message, element("small", "", [...new Set(about)].filter(Boolean).join(" · "))),
    element("b", "", siteWide ? "site-wide" : counted(pages.length, "page")),
  );
  return fillOnOpening(element("details", "issue", summary), () => drawBody(issue, groups, state));
}

// Each word must occur in the issue's own text or else in the page's URL.
function matches(state) {
  const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const inUrl = new Map(words.map((w) => [w, data.urls.map((u) => u.toLowerCase().includes(w))]));
  const chosen = (issue) => ["severity", "feature"].every((id) => ["", issue[id]].includes(byId(id).value));
  const narrow = (issue) => {
    const tests = words.filter((word) => !issue.text.includes(word)).map((word) => inUrl.get(word));
    const pages = tests.reduce((kept, test) => kept.filter((page) => test[page]), issue[state]);
    const siteWide = issue.siteWide && state === "open" && !tests.length;
    return { issue, pages, siteWide, reach: siteWide ? data.urls.length : pages.length };
  };
  const found = data.issues.filter(chosen).map(narrow);
  const isInfo = ({ issue }) => issue.severity === "info";
  return found
    .filter(({ pages, siteWide }) => siteWide || pages.length)
    .sort((a, b) => isInfo(a) - isInfo(b) || b.reach - a.reach);
}

function drawIssues() {
  const state = byId("state").value;
  const found = matches(state);
  byId("count").textContent = found.length
    ? `${counted(found.length, "issue")}, ranked by pages affected, information last`
    : "No issues match.";
  byId("issues").replaceChildren(lazyList(found, BATCH.issues, (match) => drawIssue(match, state)));
}

for (const details of document.querySelectorAll("[data-coverage]")) {
  fillOnOpening(details, () => {
    const pages = data.unchecked[details.dataset.coverage].sort((a, b) => byUrl(a[0], b[0]));
    return lazyList(pages, BATCH.urls, ([page, note]) => urlLine(page, note));
  });
}

byId("only-errors")?.addEventListener("click", () => {
  for (const [id, value] of Object.entries({ search: "", feature: "", state: "open", severity: "error" })) {
    byId(id).value = value;
  }
  drawIssues();
});

let typing;
byId("filters").addEventListener("input", ({ target }) => {
  clearTimeout(typing);
  if (target.id === "search") typing = setTimeout(drawIssues, TYPING_PAUSE_MS);
  else drawIssues();
});
drawIssues();
