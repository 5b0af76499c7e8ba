// A published hour's page fetches a model's thinking from the log when it is unfolded.
import { entryWithBlobs, text } from "../site/log_files.js";

const { season } = document.querySelector("script[data-season]").dataset;
const { failed } = document.querySelector("[data-failed]").dataset;

async function thinking(seq) {
  const { entry, blob } = await entryWithBlobs(season, seq);
  const talks = await Promise.all(entry.calls.map((call) => blob(call.conversation)));
  return talks.map((talk) => JSON.parse(text(talk)).reasoning).filter(Boolean).join("\n\n");
}

for (const details of document.querySelectorAll("[data-thinking]")) {
  const shown = details.querySelector("pre");
  details.addEventListener("toggle", async () => {
    if (details.open) shown.textContent = await thinking(Number(details.dataset.thinking)).catch(() => failed);
  });
}
