// Fills a published site's one page of conversations with the one that `#seq/place` names.
import { entryWithBlobs, fileAddress, text } from "../site/log_files.js";

const { season, start, days } = document.querySelector("main").dataset;
const language = document.documentElement.lang;
const part = (name) => document.querySelector(`[data-part="${name}"]`);

function show(name, words) {
  part(name).hidden = !words;
  const slot = part(name).querySelector("[data-text]");
  if (slot) slot.textContent = words ?? "";
}

// As `detail` in details.py.
function translated(english) {
  for (const { dataset, textContent } of part("details").content.children) {
    const pattern = dataset.english.replace(/[.*+?^$()|[\]\\]/g, "\\$&").replaceAll("{}", "(.*?)");
    const values = english.match(new RegExp(`^${pattern}$`, "s"))?.slice(1);
    if (values) return textContent.replaceAll("{}", () => values.shift());
  }
  return english;
}

// As `Conversation.answer` in machine_hours.py.
function answer({ text, reasoning }) {
  const [thought, ...rest] = (text ?? "").split("</think>");
  return rest.length && reasoning && thought.includes(reasoning.slice(0, 200).trim()) ? rest.join("</think>").trim() : text;
}

function dollars(cost) {
  const places = cost > 0 && cost < 0.1 ? 4 : 2;
  return Number(cost).toLocaleString(language, { style: "currency", currency: "USD", minimumFractionDigits: places });
}

function fillTalk(talk, call) {
  const error = call.error ?? talk.error;
  show("answer", answer(talk));
  show("error", error && translated(error));
  for (const name of ["reasoning", "truncated", "estimated", "model", "served_by", "host"]) show(name, talk[name]);
  show("settings", Object.keys(talk.sent ?? {}).length && JSON.stringify(talk.sent));
  show("messages", talk.messages?.length);
  for (const { role, content } of talk.messages ?? []) {
    const message = (part(`role-${CSS.escape(role)}`) ?? part("role-user")).content.cloneNode(true);
    message.querySelector("pre").textContent = content;
    part("messages").querySelector("details").append(message);
  }
}

function fillCall(entry, call, bytes) {
  const hours = (Date.parse(entry.hour) - Date.parse(start)) / 3_600_000;
  const day = Math.min(Math.floor(hours / 24) + 1, days);
  show("tokens", [call.input_tokens, call.output_tokens].map((count) => (count ?? 0).toLocaleString(language)).join(" / "));
  if (call.cost != null) show("cost", dollars(call.cost));
  show("hash", call.conversation);
  Object.assign(part("hash").querySelector("a"), { href: fileAddress(bytes), download: call.conversation });
  for (const each of document.querySelectorAll("[data-machine]")) each.hidden = each.dataset.machine !== entry.machine;
  for (const link of document.querySelectorAll("[data-numbered]")) {
    link.href = link.href.replace(/\/(hours|days)\/1(?=[.a-z]*$)/, (_, unit) => `/${unit}/${unit === "days" ? day : hours + 1}`);
  }
  part("guest").textContent = entry.guest ?? "";
  part("hour").dateTime = entry.hour;
  part("hour").dataset.style = "full";
  document.dispatchEvent(new CustomEvent("localise", { detail: part("hour").parentNode }));
  document.title = `${entry.machine ?? entry.guest} · ${document.title}`;
}

async function fill() {
  const [seq, place] = location.hash.slice(1).split("/").map(Number);
  const { entry, blob } = await entryWithBlobs(season, seq);
  const call = entry?.calls?.[place];
  if (!call) return "unknown";
  const bytes = await blob(call.conversation);
  fillTalk(JSON.parse(text(bytes)), call);
  fillCall(entry, call, bytes);
  return "conversation";
}

document.querySelector(".switch").hash = location.hash;
// The link that skips to the content changes the hash too.
addEventListener("hashchange", () => /^#\d/.test(location.hash) && location.reload());
part("fetching").hidden = false;
part(await fill().catch(() => "unreachable")).hidden = false;
part("fetching").hidden = true;
