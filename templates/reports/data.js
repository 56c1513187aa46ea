"use strict";
// Questions about the embedded data. A page is its number, and a set of pages ascends.
const data = JSON.parse(document.getElementById("data").textContent);
const STATES = ["open", "regression", "new", "fixed", "not_rechecked"];
const TRACKING = /^(utm_.*|gclid|gbraid|wbraid|fbclid|msclkid|mc_cid|mc_eid)$/i;

const once = (compute, value) => () => (value ??= compute());
const named = (...names) => (values) => Object.fromEntries(names.map((name, i) => [name, values[i]]));
const column = ({ of, values }, read) => {
  const known = [];
  return (row) => values[of[row]] && (known[of[row]] ??= read(values[of[row]]));
};
const factsOf = column(data.facts, named("coverage", "note", "template", "canonical", "indexable", "status", "tier", "seen"));
const markupOf = column(data.markup, named("types", "nodes", "features", "emitters", "absent"));
const historyOf = column(data.history, named("earlier", "since"));
const reasonsOf = column(data.reasons, (reasons) => new Map(reasons));
const trafficOf = column(data.traffic, named("clicks", "impressions"));
const inspected = new Map(data.inspected.map((each) => [each.page, each]));
const clicksOf = (page) => trafficOf(page)?.clicks ?? null; // null is unknown, and not zero
const clicksOn = (pages) => pages.reduce((sum, page) => sum + clicksOf(page), 0);
const allPages = once(() => [...data.urls.keys()]);
const mostClickedFirst = (pages) =>
  [...pages].sort((a, b) => (clicksOf(b) ?? -1) - (clicksOf(a) ?? -1) || (data.urls[a] < data.urls[b] ? -1 : 1));
const titleOf = (name) => data.features.find((feature) => feature.name === name)?.title ?? name;
const openIssues = data.issues.filter((issue) => issue.siteWide || issue.open.length);

for (const issue of data.issues) {
  for (const pages of [...STATES.map((state) => issue[state]), ...issue.effects.map((effect) => effect.pages)]) {
    for (let i = 1; i < pages.length; i++) pages[i] += pages[i - 1]; // stored as gaps
  }
  issue.example = column(issue.examples, named("message", "path", "value", "places", "syntax", "block", "line", "excerpt"));
}

function positionIn(pages, page) {
  let [low, high] = [0, pages.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (pages[middle] < page) low = middle + 1;
    else high = middle;
  }
  return pages[low] === page ? low : -1;
}

const has = (pages, page) => positionIn(pages, page) >= 0;
const exampleOf = (issue, page) => issue.example(positionIn(issue.examples.pages, page));
const isRegressionOn = (issue, page) => has(issue.regression, page);
const onlyRegressions = (issue) =>
  issue.regression.length === issue.open.length && (!issue.siteWide || issue.siteStates.includes("regression"));
const issuesOn = (page) => openIssues.filter((issue) => has(issue.open, page));
const effectOn = (issue, page) => issue.effects.find((effect) => has(effect.pages, page)) ?? issue.effects.at(-1);
const reasonsAgainst = (feature, page) => (reasonsOf(page).get(feature) ?? []).map(named("id", "message"));
// A fault of the whole page, such as a noindex, names no rich result but rules them all out.
const concerns = (issue, feature, page) =>
  effectOn(issue, page).features.includes(feature) || reasonsAgainst(feature, page).some(({ id }) => id === issue.id);

function readable(url) {
  try {
    return (url.includes("%") ? decodeURI(url) : url).normalize();
  } catch {
    return url;
  }
}

// What two spellings of one address share, after its host.
function pathKey(url) {
  const [, path, query] = /^(?:https?:\/\/[^/?#]*)?([^?#]*)(?:\?([^#]*))?/i.exec(url);
  const pairs = query ? [...new URLSearchParams(query)].filter(([name]) => !TRACKING.test(name)) : [];
  return readable(path).replace(/\/+$/, "") + pairs.map((pair) => `?${pair.join("=")}`).sort().join("");
}

const pathKeys = once(() => data.urls.map(pathKey));
const searchable = once(() => data.urls.map((url) => readable(url).toLowerCase()));

function hostOf(url) {
  try {
    return new URL(url).host;
  } catch {
    return null;
  }
}

// The pages at exactly this address, or null if the text is no address.
function pagesAt(text) {
  const whole = /^https?:\/\//i.test(text);
  if (text.includes("*") || !(whole || /^\/|^[^\s/]+\./.test(text))) return null;
  const url = whole || text.startsWith("/") ? text : `https://${text}`;
  const [key, keys, host] = [pathKey(url), pathKeys(), hostOf(url)];
  const found = allPages().filter((page) => keys[page] === key && (url.startsWith("/") || hostOf(data.urls[page]) === host));
  const spelt = found.filter((page) => data.urls[page] === text);
  return spelt.length ? spelt : whole || found.length ? found : null;
}

// An address names its own page. Any other word must be in an issue's text or in a page's URL.
function search(text = "") {
  const exact = text.trim() && pagesAt(text.trim());
  if (exact) return { exact, narrow: (pages) => exact.filter((page) => has(pages, page)) };
  const words = readable(text).toLowerCase().split(/[\s*]+/).filter(Boolean);
  const inUrl = new Map(words.map((word) => [word, once(() => searchable().map((url) => url.includes(word)))]));
  const left = (known) => words.filter((word) => !known.includes(word));
  const narrow = (pages, known = "") =>
    left(known).map((word) => inUrl.get(word)()).reduce((kept, test) => kept.filter((page) => test[page]), pages);
  return { narrow, fits: (known) => !left(known).length };
}

function textOf(issue) {
  const words = [issue.message, issue.code, issue.type, issue.emitter, ...issue.features.map(titleOf)];
  return (issue.text ??= words.join("\n").toLowerCase());
}

function findIssues({ q, grade, feature, template, state }) {
  const { exact, narrow, fits } = search(q);
  state = STATES.includes(state) ? state : "open";
  const found = data.issues
    .filter((issue) => [issue.severity, "regression"].includes(grade || issue.severity))
    .map((issue) => {
      let pages = narrow(issue[state], textOf(issue));
      if (grade === "regression") pages = pages.filter((page) => isRegressionOn(issue, page));
      const listed = !feature || issue.features.includes(feature);
      if (feature) pages = pages.filter((page) => (state === "fixed" ? listed : concerns(issue, feature, page)));
      if (template) pages = pages.filter((page) => factsOf(page).template === template);
      const siteWide = [state, grade === "regression" ? grade : state].every((each) => issue.siteStates.includes(each)) && listed && !template && fits?.(textOf(issue));
      return { issue, pages, state, siteWide };
    });
  return { exact, found: found.filter(({ pages, siteWide }) => siteWide || pages.length) };
}

// The issues that are regressions on an incident's pages, or else on the whole site.
function issuesOfIncident({ pages }) {
  const found = openIssues.map((issue) => ({ issue, pages: pages.filter((page) => isRegressionOn(issue, page)) }));
  return found.filter((match) => (pages.length ? match.pages.length : match.issue.siteStates.includes("regression")));
}

// Lost rich results make one issue of several findings, so that issue's id is not its incident's.
const incidentsOf = (issue) =>
  data.incidents.filter((incident) =>
    issue.code === "eligibility_lost"
      ? incident.code === issue.code && incident.pages.some((page) => isRegressionOn(issue, page))
      : incident.issue === issue.id);
