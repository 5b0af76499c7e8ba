// The page is whole without this. It keeps each `data-part` current, and leaves alone what the owner is typing.
"use strict";
(() => {
  history.replaceState(null, "", location.href); // so that a reload reads the page, and sends no form again

  for (const type of ["submit", "pageshow"]) {
    addEventListener(type, (event) => {
      for (const note of document.querySelectorAll("[data-sending]")) note.hidden = note.closest("form") !== event.target;
    });
  }

  // The command for when this page fails does what the box asks for.
  function nameCommand() {
    const box = document.querySelector("#kill [name=keep]");
    for (const code of box ? document.querySelectorAll("[data-kill]") : []) {
      code.textContent = `league mirror kill${box.checked ? " --keep" : ""}`;
    }
  }
  addEventListener("change", nameCommand);

  function update(part, fresh) {
    if (part.dataset.form && part.dataset.form === fresh.dataset.form) return;
    const opened = [...part.querySelectorAll("details")].map((details) => details.open);
    fresh.querySelectorAll("details").forEach((details, at) => (details.open = opened[at] ?? details.open));
    document.dispatchEvent(new CustomEvent("localise", { detail: fresh }));
    part.className = fresh.className;
    part.dataset.form = fresh.dataset.form ?? "";
    if (part.innerHTML !== fresh.innerHTML) part.replaceChildren(...fresh.childNodes);
  }

  const offline = document.querySelector("[data-unreachable]");
  let busy = false;

  async function follow() {
    if (busy || document.hidden) return;
    busy = true;
    let page = null;
    try {
      const reply = await fetch("/owner", { signal: AbortSignal.timeout(15000) });
      page = new DOMParser().parseFromString(await reply.text(), "text/html");
    } catch {
      // The warning below says so.
    }
    offline.hidden = Boolean(page?.querySelector("[data-part]"));
    for (const part of offline.hidden ? document.querySelectorAll("[data-part]") : []) {
      update(part, page.getElementById(part.id));
    }
    nameCommand();
    busy = false;
  }

  if (offline) {
    setInterval(follow, 3000);
    document.addEventListener("visibilitychange", follow);
    addEventListener("online", follow);
  }
})();
