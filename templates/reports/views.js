// One function for each address. It gets the address's parameters and returns what to show.
const missing = (what) => el("section", heading("Not in this report"), el("p", `This audit has no such ${what}.`));

const OVERVIEW_LISTS = {
  regressions: () => list(data.incidents, incidentRow, { batch: 10 }),
  issues() {
    const issues = openIssues.filter((issue) => !onlyRegressions(issue));
    return issues.length ? issueList(issues, { batch: 10 }) : el("p.muted", "None were found.");
  },
  differences: () => differenceTable([...inspected.keys()], { batch: 10 }),
  templates: () =>
    table(
      ["Template", "Pages", "With errors", "Without markup", "Types", "Written by"],
      data.templates,
      (each) => [
        templateLink(each.name),
        ...[each.pages, each.with_errors, each.without_markup].map(number),
        ...[each.types, each.emitters].map((counts) => commonest(counts, each.pages)),
      ],
      { batch: 6 },
    ),
  unaudited() {
    const shown = printing ? Object.keys(data.coverages).filter((name) => !AUDITED.includes(name)) : ["not_rechecked", "not_seen"];
    return el("div", shown.flatMap((coverage) => {
      const pages = allPages().filter((page) => factsOf(page).coverage === coverage);
      return pages.length ? [el("h3", data.coverages[coverage]), pageList(pages, { batch: 5, printed: 100 })] : [];
    }));
  },
};

// The controls write the address, and the results are drawn from it.
function filtered(view, title, params, choices, results) {
  const box = Object.assign(el("input"), { type: "search", name: "q", value: params.q ?? "", placeholder: "Search, or paste a URL" });
  box.setAttribute("aria-label", "Search");
  const selects = Object.entries(choices).map(([name, options]) => {
    const select = el("select", Object.entries(options).map(([value, text]) => new Option(text, value)));
    select.setAttribute("aria-label", capital(name === "grade" ? "severity" : name));
    return Object.assign(select, { name, value: Object.hasOwn(options, params[name]) ? params[name] : "" });
  });
  const clear = Object.assign(el("button", "Clear filters"), { type: "button" });
  const [form, named, status, found] = [el("form", box, selects, clear), el("p.filters"), el("p.muted"), el("div")];
  const section = el("section", heading(title), form, named, status, found);
  form.setAttribute("role", "search");
  status.setAttribute("role", "status");
  const chosen = () => Object.fromEntries(new FormData(form));
  const draw = () => {
    const [count, ...content] = results(chosen());
    named.textContent = joined(box.value, ...selects.map((select) => select.value && select.selectedOptions[0].text));
    entitle(title, named.textContent);
    status.textContent = count;
    found.replaceChildren(el("div", ...content));
  };
  const apply = (method) => {
    history[method](null, "", address(view, chosen()));
    draw();
  };
  let typed = false; // a run of typing is one step for Back
  form.addEventListener("input", ({ target }) => {
    apply(typed && target === box ? "replaceState" : "pushState");
    typed = target === box;
  });
  form.addEventListener("submit", (event) => event.preventDefault());
  clear.addEventListener("click", () => {
    for (const control of [box, ...selects]) control.value = "";
    clear.dispatchEvent(new Event("input", { bubbles: true }));
  });
  draw();
  return section;
}

const templateChoices = () => Object.fromEntries([["", "Any template"], ...data.templates.map(({ name }) => [name, templateName(name)])]);

function aboutPage(page) {
  const unknown = !markupOf(page) && "It was not audited, so it may have faults that this report cannot show.";
  return el(unknown ? "div.notice" : "p", pageLink(page), el("small", joined(coverageOf(page), unknown)));
}

const issueOnPage = (issue, page) => [evidenceOn(issue, page), el("small", `Fix: ${issue.fix}`)];

function issuesView(params) {
  const choices = {
    grade: { "": "Any severity", regression: "Regressions", error: "Errors", warning: "Warnings", info: "Information" },
    feature: Object.fromEntries([["", "Any rich result"], ...data.features.map(({ name, title }) => [name, title])]),
    template: templateChoices(),
    state: { "": "All open", new: "New", fixed: "Fixed", not_rechecked: "Not rechecked" },
  };
  return filtered("issues", "Issues", params, choices, (chosen) => {
    const { exact, found } = findIssues(chosen);
    if (exact?.length === 0) return ["This audit has no page at that address."];
    const draw = (match) => {
      const own = exact && match.pages.length === 1 && match.state !== "fixed";
      return issueRow(match, { q: chosen.q, template: chosen.template, feature: chosen.feature }, own && issueOnPage(match.issue, match.pages[0]));
    };
    const unaudited = exact && !exact.some(markupOf);
    const count = unaudited ? "That page was not audited." : found.length ? `${counted(found.length, "issue")}, gravest first.` : "No issues match.";
    return [count, exact?.map(aboutPage), list(found, draw, { batch: 50 })];
  });
}

function pagesView(params) {
  const choices = { coverage: { "": "Any coverage", ...data.coverages }, template: templateChoices() };
  if (inspected.size) choices.inspection = { "": "Inspected or not", inspected: "Inspected by Google" };
  return filtered("pages", "Pages", params, choices, ({ q, coverage, template, inspection }) => {
    const fits = (known) => (!coverage || known.coverage === coverage) && (!template || known.template === template);
    const pages = search(q).narrow(allPages()).filter((page) => fits(factsOf(page)) && (!inspection || inspected.has(page)));
    const draw = (page) => {
      const grades = issuesOn(page).map((issue) => (isRegressionOn(issue, page) ? "regression" : issue.severity));
      const counts = ["regression", "error", "warning"].map((grade) => [grades.filter((each) => each === grade).length, grade]);
      const found = counts.filter(([count]) => count).map(([count, grade]) => counted(count, `${grade} issue`)).join(", ");
      const markup = markupOf(page);
      return pageLine(page, markup && el("small", joined(found || "No errors or warnings", markup.absent ? "No markup" : markup.types.join(", "))));
    };
    return [`${counted(pages.length, "page")}. ${traffic(pages)}`, actions(urlActions(pages, "pages")), list(mostClickedFirst(pages), draw, { batch: 50 })];
  });
}

function issueView({ id, q, template, feature }) {
  const issue = data.issues.find((each) => each.id === id);
  if (!issue) return missing("issue");
  const chosen = findIssues({ q, template, feature }).found.find((match) => match.issue === issue)?.pages ?? issue.open;
  const groups = new Map();
  for (const page of chosen) {
    const name = factsOf(page).template;
    (groups.get(name) ?? groups.set(name, []).get(name)).push(page);
  }
  const isOpen = openIssues.includes(issue);
  const [incident] = incidentsOf(issue);
  const drawGroup = ([name, pages]) => part(templateName(name), pages, occurrences(issue, pages, { batch: groups.size > 1 ? 3 : 10 }));
  return [
    el(
      "section",
      badge(!isOpen ? "fixed" : onlyRegressions(issue) ? "regression" : issue.severity),
      heading(issue.message, `Issue: ${issue.message}`, isOpen && issue.where),
      isOpen && [
        el("p", `${issue.where}. ${issue.cost} ${traffic(issue.open)}`),
        remedy(issue),
        actions(urlActions(chosen, `issue-${id}`), ticketButton(id, issue.open)),
        change(incident?.evidence ?? data.news[id]),
        correction(issue) ?? addition(issue),
      ],
      issue.siteWide && evidence(issue.siteWide),
      chosen.length < issue.open.length &&
        el("p.notice", `Your filters leave ${counted(chosen.length, "page")}. `, link(address("issue", { id }), "Show every page")),
    ),
    list([...groups].sort(([, a], [, b]) => clicksOn(b) - clicksOn(a) || b.length - a.length), drawGroup, { batch: 10, into: el("div") }),
    part("Fixed since the last audit", issue.fixed, pageList(issue.fixed)),
  ];
}

function incidentView({ id }) {
  const incident = data.incidents.find((each) => each.id === id);
  if (!incident) return missing("incident");
  const issues = issuesOfIncident(incident);
  return [
    el(
      "section",
      badge("regression"),
      heading(incident.message, `Incident: ${incident.message}`, incident.where),
      el("p", `On ${incident.where}. ${incident.cost} ${traffic(incident.pages)}`),
      remedy(incident),
      actions(urlActions(incident.pages, `incident-${id}`), ticketButton(id, incident.pages)),
      change(incident.evidence),
    ),
    part("Pages", incident.pages, pageList(incident.pages)),
    part("Issues that are regressions there", issues, list(issues, (match) => issueRow(match))),
  ];
}

function whyNot(feature, page) {
  const reasons = reasonsAgainst(feature, page).map((reason) => el("small.reason", issueLink(reason, { q: data.urls[page] })));
  return reasons.length ? reasons : [el("small", "No open issue explains it. The finding may be an ignored one.")];
}

function featureView({ id }) {
  const feature = data.features.find((each) => each.name === id);
  if (!feature) return missing("rich result");
  const [barred, eligible] = [false, true].map((verdict) =>
    allPages().filter((page) => markupOf(page)?.features.some(([name, isEligible]) => name === id && isEligible === verdict)));
  const withReasons = (page) => pageLine(page, whyNot(id, page));
  const barring = new Set(barred.flatMap((page) => reasonsAgainst(id, page).map((reason) => reason.id)));
  const weakening = openIssues.filter((issue) => issue.features.includes(id) && !issue.costs.includes(id) && !barring.has(issue.id));
  return [
    el(
      "section",
      heading(feature.title),
      el("p", `${number(feature.eligible)} of ${counted(feature.pages, "page")} eligible. `, outside(feature.url, "Google's requirements")),
    ),
    part("Not eligible", barred, el("p", traffic(barred)), actions(urlActions(barred, `not-eligible-${id}`)), list(mostClickedFirst(barred), withReasons)),
    part("What would make it richer", weakening, issueList(weakening, { batch: 10 })),
    part("Eligible", eligible, pageList(eligible, { batch: 10 })),
  ];
}

function templateView({ id }) {
  const template = data.templates.find((each) => each.name === id);
  if (!template) return missing("template");
  const pages = allPages().filter((page) => factsOf(page).template === id && markupOf(page));
  const bare = pages.filter((page) => markupOf(page).absent);
  const { found } = findIssues({ template: id });
  return [
    el("section", heading(templateName(id)), el("p", traffic(pages)), facts({
      Pages: `${number(template.pages)}, of which ${number(template.with_errors)} with errors`,
      Types: commonest(template.types, template.pages),
      "Written by": commonest(template.emitters, template.pages),
    })),
    part("Pages without markup", bare, pageList(bare, { batch: 10 })),
    part("Issues", found, list(found, (match) => issueRow(match, { template: id }))),
    part("Pages", pages, pageList(pages, { batch: 10 })),
  ];
}

function pageHistory(page) {
  const [{ earlier, since }, markup] = [historyOf(page), markupOf(page)];
  const labels = { audited: "Audited", rendered: "Audited", typed: "Audited", unseen: "Not seen", ...data.coverages };
  const eligible = markup?.features.filter(([, verdict]) => verdict).map(([name]) => name) ?? [];
  const { coverage } = factsOf(page);
  const now = { since, status: AUDITED.includes(coverage) ? "audited" : coverage, types: markup?.types ?? [], eligible };
  const cells = (state) => [labels[state.status] ?? state.status, state.types.join(", ") || "–", state.eligible.map(titleOf).join(", ") || "–"];
  const states = [...earlier, now].filter((state, i, all) => !i || String(cells(state)) !== String(cells(all[i - 1])));
  const when = (state) => (data.dates[state.since] ? `${data.dates[state.since]}, audit ${state.since}` : "This audit");
  return el("section", el("h3", "History"), table(["Since", "Status", "Types", "Eligible for"], states.reverse(), (state) => [when(state), ...cells(state)]));
}

function pageView({ url = "" }) {
  const page = data.urls.includes(url) ? data.urls.indexOf(url) : pagesAt(url)?.[0];
  if (page === undefined) return missing("page");
  const [known, markup, issues] = [factsOf(page), markupOf(page), issuesOn(page)];
  const features = (verdict) => markup?.features.filter((pair) => pair[1] === verdict).map(([name]) => name) ?? [];
  const barred = features(false).map((name) => el("div", titleOf(name), whyNot(name, page)));
  const fixed = data.issues.filter((issue) => has(issue.fixed, page));
  const nodes = markup?.nodes.length ? markup.nodes : (markup?.types ?? []).map((type) => [type, type, []]);
  const drawIssue = (issue) => issueRow({ issue, pages: [page] }, {}, issueOnPage(issue, page));
  return [
    el(
      "section",
      heading(readable(data.urls[page])),
      !markup && el("p.notice", "This page was not audited, so it may have faults that this report cannot show."),
      data.during && el("p", traffic([page]) || "Search Console has no figures for this page."),
      facts({
        Coverage: coverageOf(page),
        "HTTP status": known.status && String(known.status),
        "Fetched by": TIERS[known.tier],
        "As of": known.seen,
        Indexable: known.indexable !== null && (known.indexable ? "Yes" : "No: it says noindex"),
        Canonical: known.canonical === true ? "This page" : (known.canonical ?? (known.indexable !== null && "None named")),
        Template: markup && templateLink(known.template),
        "Markup by": markup?.emitters.join(", "),
        "Eligible for": markup && (features(true).map(titleOf).join(", ") || "No rich result"),
        "Not eligible for": barred.length > 0 && barred,
        "Google's verdict": inspected.get(page)?.verdict,
      }),
      el("p", outside(data.urls[page], "Open the live page")),
    ),
    part("Where Google differs", inspected.get(page)?.differences ?? [], inspected.has(page) && differenceTable([page])),
    part("Issues", issues, list(issues, drawIssue)) || (markup && el("section", "No issues were found on this page.")),
    part("Fixed since the last audit", fixed, list(fixed, (issue) => issueRow({ issue, pages: [page], state: "fixed" }))),
    part("Nodes", nodes, table(["Node", "Type", "Properties"], nodes, ([path, type, names]) => [path, type || "–", names.join(", ") || "–"])),
    pageHistory(page),
  ];
}
