// Pages are whole without this. It moves times to the reader's zone, and keeps a page current if it is marked
// `data-refresh`, or until its parts that are marked `data-pending` have come.
"use strict";
(() => {
  const date = { month: "short", day: "numeric" };
  const time = { hour: "2-digit", minute: "2-digit", hourCycle: "h23", timeZoneName: "short" };
  const styles = {
    date,
    time,
    datetime: { ...date, ...time },
    seconds: { ...time, second: "2-digit" },
    fulldate: { ...date, year: "numeric" },
    year: { ...date, ...time, year: "numeric" },
    full: { ...date, ...time, year: "numeric", second: "2-digit" },
  };
  const formats = {};

  function localise(root) {
    for (const element of root.querySelectorAll("time[data-style]")) {
      const style = element.dataset.style;
      formats[style] ??= new Intl.DateTimeFormat(document.documentElement.lang, styles[style]);
      element.title = element.textContent;
      element.textContent = formats[style].format(new Date(element.dateTime));
    }
  }

  let main = document.querySelector("main");
  let shown = main.innerHTML;
  let busy = false;
  const isPending = () => main.querySelector("[data-pending]");

  // The reader may have chosen another since this page came, in another tab or before going back.
  function reloadsForLanguage(reply) {
    const language = reply.ok && reply.headers.get("content-language");
    const changed = language && language !== document.documentElement.lang.split("-")[0];
    if (changed) location.reload();
    return changed;
  }

  async function refresh() {
    if (busy || document.hidden || !(main.dataset.refresh || isPending())) return;
    busy = true;
    let reached = false;
    try {
      const reply = await fetch(location.href, { cache: "no-cache", signal: AbortSignal.timeout(20000) });
      if (reloadsForLanguage(reply)) return;
      const fresh = reply.ok && new DOMParser().parseFromString(await reply.text(), "text/html").querySelector("main");
      reached = Boolean(fresh);
      if (fresh && fresh.innerHTML !== shown) replace(fresh);
    } catch {
      // The warning below says so.
    }
    main.querySelector("[data-offline]")?.toggleAttribute("hidden", reached);
    busy = false;
  }

  function replace(fresh) {
    const focused = main.contains(document.activeElement) && document.activeElement.getAttribute("href");
    shown = fresh.innerHTML;
    localise(fresh);
    main.replaceWith(fresh);
    main = fresh;
    if (focused) main.querySelector(`a[href="${CSS.escape(focused)}"]`)?.focus({ preventScroll: true });
  }

  localise(document);
  document.addEventListener("localise", (event) => localise(event.detail));
  addEventListener("pageshow", (event) => {
    const wentBack = event.persisted || performance.getEntriesByType("navigation")[0]?.type === "back_forward";
    if (wentBack) fetch(location.href, { method: "HEAD", cache: "no-cache" }).then(reloadsForLanguage, () => {});
  });
  if (isPending()) setInterval(() => isPending() && refresh(), 5000);
  if (main.dataset.refresh) {
    setInterval(refresh, 1000 * Number(main.dataset.refresh));
    document.addEventListener("visibilitychange", refresh);
    addEventListener("online", refresh);
  }
})();
