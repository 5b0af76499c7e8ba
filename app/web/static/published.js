// What plain files can't do for themselves: know their address, refuse a frame, and say that the league has stopped.
"use strict";
(() => {
  const { root, frameable, season } = document.currentScript.dataset;
  const language = document.documentElement.lang.split("-")[0];

  if (top !== self && frameable === undefined) {
    const link = Object.assign(document.createElement("a"), { href: location.href, target: "_blank" });
    link.textContent = document.title;
    document.body.replaceChildren(link);
    return;
  }

  for (const each of document.querySelectorAll("[data-address]")) {
    each.textContent = new URL(each.textContent, location.href);
  }

  // Long tables that are on thousands of pages: `_packed` in pages.py.
  for (const each of document.querySelectorAll("[data-packed]")) {
    const bytes = Uint8Array.from(atob(each.dataset.packed), (character) => character.charCodeAt(0));
    const html = new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).text();
    html.then((text) => (each.outerHTML = text));
  }

  const band = document.createElement("div");
  document.querySelector("main").before(band);

  async function sayIfStale() {
    const reply = await fetch(`${root}stale.json`, { cache: "no-cache" });
    const { after, season: stalled, notice } = await reply.json();
    const hasStopped = Boolean(after) && Date.now() > Date.parse(after);
    document.documentElement.classList.toggle("stopped", hasStopped);
    const isFinal = Number(season) < stalled;
    const isStale = hasStopped && !isFinal && !document.querySelector("main .stale-label");
    if (isStale === band.hasChildNodes()) return;
    band.innerHTML = isStale ? notice[language] : "";
    document.dispatchEvent(new CustomEvent("localise", { detail: band }));
  }

  const look = () => document.hidden || sayIfStale().catch(() => {});
  look();
  setInterval(look, 60_000);
  document.addEventListener("visibilitychange", look);
})();
