// Logs in, shows the section that the address names, and keeps the page true.
import { enterPhotos, enterScouting, followPhotos } from "./photos.js";
import "./forms.js";
import { startReview } from "./review.js";
import { $, $$, attempt, call, get, language, on, say } from "./station.js";
import { showTrap } from "./trap.js";
import { enterSettings, enterSystem } from "./upkeep.js";

async function enterSeason() {
  // The station has escaped all that users typed.
  $("#season").innerHTML = await (await call("GET", "view/season")).text();
}

const enterReview = () => startReview($("#review"), "", new URLSearchParams(location.hash.split("?")[1]));
const ENTER = { season: enterSeason, review: enterReview, photos: enterPhotos, scouting: enterScouting, settings: enterSettings, system: enterSystem };

function route() {
  const name = $$("section").find((section) => `#${section.id}` === location.hash.split("?")[0])?.id ?? "home";
  for (const section of $$("section")) section.hidden = section.id !== name;
  for (const link of $$("nav a")) link.ariaCurrent = link.hash === `#${name}`;
  scrollTo(0, 0);
  if (!$("main").hidden) attempt(() => ENTER[name]?.());
}

function askForToken(reason) {
  [$("main").hidden, $("#login").hidden, $("#offline").hidden] = [true, false, true];
  Object.assign($("#refused"), { textContent: reason, hidden: !reason });
}

let timer;

async function refresh() {
  clearTimeout(timer);
  if (!localStorage.token) return askForToken("");
  try {
    const view = await get("view", {}, 5);
    showTrap(view);
    $("#login").hidden = $("#offline").hidden = true;
    if ($("main").hidden) {
      $("main").hidden = false;
      route();
    }
    await followPhotos(view);
  } catch (error) {
    if (error.status === 401) return askForToken(say("That is not this station's token."));
    if (error.status === 429 && $("main").hidden) return askForToken(error.message);
    $("#offline").hidden = false;
  }
  $("main").classList.toggle("stale", !$("#offline").hidden);
  clearTimeout(timer);
  timer = setTimeout(refresh, 1000);
}

// A link carries the token in its fragment, which the browser sends to no server.
function follow() {
  const linked = new URLSearchParams(location.hash.slice(1)).get("token");
  if (linked) {
    localStorage.token = linked;
    history.replaceState(null, "", location.pathname);
  }
  route();
  refresh();
}

document.documentElement.lang = language;
for (const node of $$("[data-say]")) node.textContent = say(node.textContent);
const other = language === "en" ? "zh" : "en";
$("#language").textContent = say(`[${other}]`);
on($("#language"), "click", () => {
  localStorage.language = other;
  location.reload();
});
on($("#login"), "submit", () => {
  localStorage.token = $("#token").value.trim();
  return refresh();
});
addEventListener("refresh", refresh);
addEventListener("changed", () => attempt(enterSeason));
addEventListener("hashchange", follow);
follow();
