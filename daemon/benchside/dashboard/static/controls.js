// The operator's buttons and dialogs.

import { address, post, tell } from "./api.js";
import { $, bytes, element } from "./dom.js";

function onSubmit(name, act) {
  const [dialog, form] = [$(`#${name}`), $(`#${name} form`)];
  $(`#open-${name}`).addEventListener("click", () => dialog.showModal());
  form.onsubmit = (event) => {
    event.preventDefault();
    dialog.close();
    act(Object.fromEntries([...new FormData(form)].filter(([, value]) => value)));
  };
}

async function snapshot() {
  $("#snapshot").disabled = true;
  try {
    const response = await post("snapshot");
    if (!response) return;
    const href = URL.createObjectURL(await response.blob());
    const stamp = new Date().toLocaleString("sv").replace(" ", "_").replaceAll(":", "");
    element("a", { href, download: `snapshot_${stamp}.h5` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60000);
  } finally {
    $("#snapshot").disabled = false;
  }
}

async function listRuns() {
  const q = $("#runs input").value;
  const response = await fetch(address("runs", { q })).catch(() => null);
  if (!response?.ok) return void ($("#runs .count").textContent = "The daemon cannot be reached.");
  const { count, runs } = await response.json();
  if (q !== $("#runs input").value) return;
  const rows = runs.map(({ id, file, ended, metadata, bytes: size }) => {
    const about = Object.entries(metadata).map(([key, value]) => `${key}: ${value}`).join(", ");
    const report = element("a", { href: address(`runs/${id}/report`), target: "_blank" }, "Report");
    const links = element("span", {}, report, " · ", element("a", { href: address(`runs/${id}/file`) }, "Download"));
    const cells = [ended.slice(0, 16).replace("T", " "), file, about, bytes(size), links];
    return element("tr", {}, ...cells.map((cell) => element("td", {}, cell)));
  });
  $("#runs tbody").replaceChildren(...rows);
  $("#runs .count").textContent = count > runs.length ? `The latest ${runs.length} of ${count}` : `${count} found`;
}

export function connectControls(isPaused) {
  onSubmit("new-run", async ({ name, ...metadata }) => (await post("new-run", { name, metadata })) && tell(`Recording ${name}.`));
  onSubmit("mark", async ({ label }) => (await post("mark", { label })) && tell(`Marked: ${label}`));
  $("#pause").onclick = () => post("pause", { paused: !isPaused() });
  $("#snapshot").onclick = snapshot;
  $("#open-runs").onclick = () => ($("#runs").showModal(), listRuns());
  $("#runs input").oninput = listRuns;
  for (const button of document.querySelectorAll("dialog .close")) button.onclick = () => button.closest("dialog").close();
}
