// The sections Home and Manual, and the camera's live picture.
import { $, $$, Refused, call, element, on, say, showPicture, tell, terms } from "./station.js";

// The MCU stops the trap if the fill light burns for half an hour.
const LONGEST_FOCUS_MS = 5 * 60_000;
let view;

async function command(fields) {
  tell("");
  const { problem } = await (await call("POST", "view/command", { ...fields, expires: view.expires })).json();
  dispatchEvent(new Event("refresh"));
  if (problem) throw new Refused(200, problem);
}

function outputButton(number) {
  const button = element("button", {}, element("span"), element("small"));
  on(button, "click", () => command({ action: "actuator", name: view.outputs[number].name, on: !view.outputs[number].on }));
  return $("#outputs").appendChild(button);
}

export function showTrap(latest) {
  view = latest;
  for (const key of ["station", "time", "doing", "why", "weather", "signal"]) $(`#${key}`).textContent = view[key];
  $("#simulated").hidden = !view.simulated;
  $("#doing").classList.toggle("held", view.held);
  $("#faults").replaceChildren(...view.faults.map((text) => element("p", { className: "fault" }, text)));
  $("#total").textContent = view.tonight.total ?? "–";
  $("#uncounted").hidden = view.tonight.total !== null;
  $("#tonight").replaceChildren(...terms(view.tonight.species));
  $("#sensors").replaceChildren(...terms(view.sensors));
  for (const button of $$("[data-mode]")) button.ariaPressed = button.dataset.mode === view.mode;
  $("#trap").ariaPressed = view.trapping;
  view.outputs.forEach((output, number) => {
    const button = $("#outputs").children[number] ?? outputButton(number);
    button.ariaPressed = output.on;
    [button.firstChild.textContent, button.lastChild.textContent] = [output.label, output.text];
  });
}

for (const button of $$("[data-mode]")) on(button, "click", () => command({ action: "set_mode", mode: button.dataset.mode }));
on($("#trap"), "click", () => command({ action: "trap", on: !view.trapping }));
on($("#capture"), "click", async () => {
  const counted = command({ action: "capture" });
  tell(say("Taking the photo"), { seconds: 60 });
  await counted;
  tell(say("The photo is counted."));
});

let focusing;

function showFocus(session) {
  focusing = session;
  $("#focus").ariaPressed = Boolean(session);
  $("#preview").hidden = !session;
}

on($("#focus"), "click", async () => {
  if (focusing) return showFocus(null);
  const session = { until: Date.now() + LONGEST_FOCUS_MS, best: 0 };
  showFocus(session);
  try {
    while (focusing === session && Date.now() < session.until && !document.hidden && !$("#manual").hidden) {
      const response = await call("GET", "preview");
      const sharpness = Number(response.headers.get("Sharpness"));
      session.best = Math.max(session.best, sharpness);
      await showPicture($("#preview img"), response);
      [$("#sharpness").textContent, $("#sharpest").textContent] = [sharpness, session.best];
    }
  } finally {
    if (focusing === session) showFocus(null);
  }
});
