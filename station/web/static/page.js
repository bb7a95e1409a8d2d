const PHASES = {
  idle: "Waiting",
  preheat: "Heating the chambers",
  lure: "Luring",
  kill: "Killing the catch",
  drop_to_dryer: "Dropping it into the dryer",
  dry: "Drying the catch",
  drop_to_belt: "Dropping it on the belt",
  shake: "Spreading it out",
  photo: "Taking the photo",
  clear: "Clearing the belt",
};
const SENSORS = {
  lux: ["Light", (v) => `${v.toFixed(0)} lux`],
  rain: ["Rain plate", (v) => (v ? "wet" : "dry")],
  rain_mm: ["Rain gauge", (v) => `${v.toFixed(1)} mm`],
  air_c: ["Air", (v) => `${v.toFixed(1)} °C`],
  humidity_pct: ["Humidity", (v) => `${v.toFixed(0)} %`],
  kill_c: ["Kill chamber", (v) => `${v.toFixed(0)} °C`],
  dry_c: ["Drying chamber", (v) => `${v.toFixed(0)} °C`],
  battery_v: ["Battery", (v) => `${v.toFixed(1)} V`],
  lamp_a: ["Lamp", (v) => `${v.toFixed(1)} A`],
  wind_m_s: ["Wind", (v) => `${v.toFixed(1)} m/s`],
};

const $ = (selector) => document.querySelector(selector);
const spoken = (name) => name.replaceAll("_", " ");
// The station's own local time, wherever the viewer is.
const clock = (time) => time.slice(0, 16).replace("T", " ");
const element = (tag, textContent, className = "") =>
  Object.assign(document.createElement(tag), { textContent, className });

class LoggedOut extends Error {}

async function get(path) {
  const headers = { Authorization: `Bearer ${encodeURI(localStorage.token ?? "")}` };
  const response = await fetch(`api/${path}`, { headers, signal: AbortSignal.timeout(15000) });
  if (response.status === 401) throw new LoggedOut();
  return response;
}

function showStatus(status) {
  $("#station").textContent = status.station;
  $("#simulated").hidden = !status.simulated;
  $("#time").textContent = clock(status.time);
  $("#doing").textContent = status.hold ?? PHASES[status.phase];
  $("#mode").textContent = `Mode: ${status.mode}`;
  $("#faults").replaceChildren(...Object.values(status.faults).map((text) => element("p", text, "fault")));
  $("#actuators").replaceChildren(
    ...Object.entries(status.actuators).map(([name, on]) => {
      const states = name.endsWith("flap") ? ["shut", "open"] : ["off", "on"];
      return element("li", `${spoken(name)} ${states[+on]}`, on ? "on" : "");
    }),
  );
  $("#sensors").replaceChildren(
    ...Object.entries(SENSORS).flatMap(([name, [label, format]]) => [
      element("dt", label),
      element("dd", status.sensors[name] === null ? "no reading" : format(status.sensors[name])),
    ]),
  );
}

let shownCapture;

async function showCapture(capture) {
  if (!capture || capture.id === shownCapture) return;
  const response = await get(`captures/${capture.id}/annotated`);
  const photo = $("#photo");
  if (response.ok) {
    const url = URL.createObjectURL(await response.blob());
    URL.revokeObjectURL(photo.src);
    photo.src = url;
  }
  photo.hidden = !response.ok;
  const found = capture.detections?.length;
  const result = capture.problem ? `not counted. ${capture.problem}` : `${found} insect${found === 1 ? "" : "s"}`;
  $("#caption").textContent = `${clock(capture.time)}: ${result}`;
  $("#counts").hidden = !found;
  $("#counts tbody").replaceChildren(
    ...Object.entries(capture.counts ?? {}).map(([label, count]) => {
      const row = document.createElement("tr");
      row.append(...[spoken(label), count, capture.new_counts[label] ?? 0].map((text) => element("td", text)));
      return row;
    }),
  );
  shownCapture = capture.id;
}

async function refresh() {
  try {
    showStatus(await (await get("status")).json());
    $("main").hidden = false;
    $("#login").hidden = $("#offline").hidden = true;
    await showCapture((await (await get("captures?limit=1")).json()).items[0]);
  } catch (error) {
    if (error instanceof LoggedOut) {
      $("main").hidden = true;
      $("#login").hidden = false;
      $("#refused").hidden = !localStorage.token;
      return;
    }
    $("#offline").hidden = false;
  }
  setTimeout(refresh, 1000);
}

$("#login").addEventListener("submit", (event) => {
  event.preventDefault();
  localStorage.token = $("#token").value.trim();
  refresh();
});

// A link carries the token in its fragment, which the browser sends to no server.
const linked = new URLSearchParams(location.hash.slice(1)).get("token");
if (linked) {
  localStorage.token = linked;
  history.replaceState(null, "", location.pathname);
}
refresh();
