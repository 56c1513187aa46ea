// Like a single-page application: the content and its JSON-LD arrive after the page has loaded.
(async () => {
  const response = await fetch(`/views${location.pathname}`);
  const view = new DOMParser().parseFromString(await response.text(), "text/html");
  document.title = view.title;
  document.head.append(
    ...view.querySelectorAll('script[type="application/ld+json"], link[rel="canonical"]'),
  );
  document.getElementById("root").append(...view.body.children);
})();
