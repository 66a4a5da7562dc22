// The connection to the daemon, and the parts of the page that are about the whole run.

import { address } from "./api.js";
import { connectControls } from "./controls.js";
import { $, bytes, duration, element, fill } from "./dom.js";
import { allInstruments, instrument } from "./instruments.js";

const STALE_MS = 3000;
const GIVE_UP_MS = 15000;
let socket, status;
let heard = performance.now();

const send = (message) => socket.readyState === WebSocket.OPEN && socket.send(JSON.stringify(message));
const clock = (ns) => new Date(ns / 1e6).toLocaleTimeString("en-GB");

function connect() {
  const own = (socket = new WebSocket(`${location.origin.replace("http", "ws")}${address("live")}`));
  own.since = performance.now();
  own.onclose = () => own === socket && setTimeout(() => own === socket && connect(), 700);
  own.onmessage = async ({ data }) => {
    const message = JSON.parse(data);
    if (message.type === "hello") {
      document.body.classList.toggle("may-act", message.role === "operator");
      for (const each of allInstruments()) each.tellSelection();
    } else if (message.type === "status") {
      [status, heard] = [message, performance.now()];
      showStatus();
    } else {
      // The receipt asks for the next, so a slow or hidden page gets fewer and never falls behind.
      try {
        await instrument(message.source, send).showView(message);
      } finally {
        requestAnimationFrame(() => send({ shown: message.stream }));
      }
    }
  };
}

function showState(text, level, alarm) {
  Object.assign($("#state"), { textContent: text, className: `pill ${level}` });
  Object.assign($("#alarm"), { textContent: alarm, hidden: !alarm });
  document.title = `${text} · ${status?.run?.name || "Benchside"}`;
}

function showStatus() {
  const { run, state, alarm } = status;
  document.body.classList.remove("offline");
  const paused = state === "paused" ? "Paused: live rows are not being recorded." : "";
  const name = state[0].toUpperCase() + state.slice(1);
  showState(alarm ? "Held up" : name, alarm ? "error" : state === "recording" ? "good" : "warning", alarm || paused);
  $("#pause").textContent = state === "paused" ? "Resume" : "Pause";
  $("#run-name").textContent = run?.name || "Unnamed run";
  const left = status.disk_left_s;
  const facts = [
    ...Object.entries(run?.metadata ?? {}).filter(([key]) => key !== "notes").map((pair) => pair.join(": ")),
    run && `since ${clock(run.started_ns)}`,
    run && bytes(run.bytes),
    `${bytes(status.free_bytes)} free${left === null ? "" : `, enough for ${left > 3e7 ? "over a year" : duration(left)}`}`,
    status.unsealed.length && `${status.unsealed.length} earlier being finished`,
  ];
  $("#run-facts").textContent = facts.filter(Boolean).join(" · ");

  for (const source of Object.keys(status.sources)) instrument(source, send);
  for (const each of allInstruments()) each.showStatus(status);
  fill($("#events ol"), status.events, () =>
    status.events.toReversed().map(({ time_ns, level, stream, message }) => {
      const text = [level !== "info" && level, stream, message].filter(Boolean).join(": ");
      return element("li", { className: level }, element("time", {}, clock(time_ns)), ` ${text}`);
    }),
  );
}

function watchConnection() {
  const silence = performance.now() - heard;
  if (silence < STALE_MS) return;
  document.body.classList.add("offline");
  showState("No connection", "error", `Nothing from the daemon for ${duration(silence / 1000)}. What you see is old. Reconnecting…`);
  if (Math.min(silence, performance.now() - socket.since) > GIVE_UP_MS) {
    socket.close();
    connect();
  }
}

function applyTheme() {
  const dark = localStorage.theme ? localStorage.theme === "dark" : systemIsDark.matches;
  document.documentElement.classList.toggle("dark", dark);
  for (const each of allInstruments()) each.redraw();
}

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
systemIsDark.onchange = applyTheme;
$("#theme").onclick = () => {
  localStorage.theme = document.documentElement.classList.contains("dark") ? "light" : "dark";
  applyTheme();
};
applyTheme();
connectControls(() => status?.state === "paused");
connect();
setInterval(watchConnection, 500);
