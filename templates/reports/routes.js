// The fragment names the view, so that each can be linked to. The history keeps the reader's place in it.
const VIEWS = new Map(Object.entries({
  issues: issuesView, issue: issueView, incident: incidentView, pages: pagesView, page: pageView,
  feature: featureView, template: templateView,
}));
const overview = document.getElementById("overview-sections");
const stage = document.getElementById("view");
const growingLists = document.getElementsByClassName("growing"); // live, so it gains the lists within lists
const controls = () => [...document.querySelectorAll("a, button, input, select")];
let places = []; // the elements that the script fills for this view, each with what draws it

function route(event) {
  const [name] = location.hash.slice(1).split("?");
  const view = VIEWS.get(name);
  const params = () => Object.fromEntries(new URLSearchParams(location.hash.replace(/^[^?]*/, ""))); // filters change them
  for (const [place] of places) place.replaceChildren();
  places = view ? [[stage, () => view(params())]] : [...overview.querySelectorAll("[data-list]")].map((place) => [place, OVERVIEW_LISTS[place.dataset.list]]);
  overview.hidden = Boolean(view);
  entitle();
  for (const [place, draw] of places) place.append(el("div", draw()));
  const tab = { issue: "#issues", issues: "#issues", page: "#pages", pages: "#pages" }[name] ?? "#overview";
  for (const each of document.querySelectorAll("nav a")) each.setAttribute("aria-current", each.hash === tab);

  const { top = 0, shown = [], focus } = history.state ?? {};
  shown.forEach((count, i) => growingLists[i]?.growTo(count));
  if (event) (controls()[focus] ?? (view ? stage : overview).querySelector("h2")).focus({ preventScroll: true });
  scrollTo(0, top);
}

function keepPlace({ target }) {
  const focus = controls().indexOf(target.closest?.("a") ?? document.activeElement);
  history.replaceState({ top: scrollY, shown: [...growingLists].map((each) => each.shown), focus }, "");
}

// Paper gets a longer copy of the view, so that printing leaves the screen as it was.
function drawOnPaper() {
  printing = true;
  for (const [place, draw] of places) place.after(el("div.paper", draw()));
  printing = false;
}

history.scrollRestoration = "manual";
for (const name of ["click", "scrollend"]) addEventListener(name, keepPlace);
addEventListener("hashchange", route);
addEventListener("beforeprint", drawOnPaper);
addEventListener("afterprint", () => document.querySelectorAll(".paper").forEach((copy) => copy.remove()));
document.getElementById("print").addEventListener("click", () => print());
route();
