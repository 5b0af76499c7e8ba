// A published receipt's checkpoint and time-stamp token.
import { checkpoint, entryWithBlobs, fileAddress } from "../site/log_files.js";

const sources = {
  checkpoint: async (season, seq) => [`checkpoint-${seq + 1}.txt`, await checkpoint(season, seq)],
  async token(season, seq) {
    const { entry, blob } = await entryWithBlobs(season, seq);
    return [entry.token, await blob(entry.token)];
  },
};

for (const button of document.querySelectorAll("[data-download]")) {
  const { download, season, seq, failed } = button.dataset;
  const label = button.textContent;
  button.addEventListener("click", async () => {
    try {
      const [name, data] = await sources[download](season, Number(seq));
      Object.assign(document.createElement("a"), { href: fileAddress(data), download: name }).click();
      button.textContent = label;
    } catch {
      button.textContent = failed;
    }
  });
}
