// The working screen: keys, failed saves, leases and break reminders. See templates/work.html.
const [work, trouble, rest, keys, useKeys] = ["work", "trouble", "rest", "keys", "use-keys"].map((id) => document.getElementById(id));

// Nobody reads a comment this fast, so a press this soon is a double press meant for the last card.
const SETTLE_MS = 300;
let ready = true;
let settling;
let lastRequest;
let renewedAt = Date.now();

function setReady(state) {
  ready = state;
  work.toggleAttribute("data-ready", state);
}
setReady(true);

// An element's data-key lists the keys that click it, such as "k" or "0 enter".
function keyed(scope) {
  return [...scope.querySelectorAll("[data-key]")].filter((control) => !control.closest("dialog:not([open]), [hidden]"));
}

document.addEventListener("keydown", (event) => {
  // Enter on a tick box would press its form's first button, and so keep the case.
  if (event.key === "Enter" && event.target.matches("[type=checkbox]")) event.preventDefault();
  if (event.ctrlKey || event.metaKey || event.altKey || !useKeys.checked) return;
  const key = event.key.toLowerCase();
  const typing = event.target.matches("textarea, select, input:not([type=checkbox], [type=radio])");
  const activating = key === "enter" && event.target.matches("a, button, summary");
  if (typing || activating) return;
  const control = keyed(document.querySelector("dialog[open]") ?? document).find((each) => each.dataset.key.split(" ").includes(key));
  if (!control) return;
  event.preventDefault();
  if (!event.repeat) control.click();
});

work.addEventListener("click", (event) => {
  const [reveal, opener] = [".reveal", "[data-opens]"].map((kind) => event.target.closest(kind));
  if (reveal) {
    reveal.closest(".reading").classList.remove("blurred", "masking");
    reveal.remove();
    work.focus({ preventScroll: true });
  } else if (!ready && event.target.closest("button, input, label")) {
    event.preventDefault();
    event.stopPropagation();
  } else if (opener) {
    document.getElementById(opener.dataset.opens).showModal();
  } else if (event.target.closest("[data-closes]")) {
    event.target.closest("dialog").close();
  }
}, { capture: true });

work.addEventListener("htmx:beforeRequest", ({ detail }) => {
  if (detail.target !== work) return;
  const { verb, path, formData } = detail.requestConfig;
  // Sent from #work, not from its form, so that the answer goes again exactly as it was given.
  lastRequest = () => htmx.ajax(verb, path, { source: work, target: work, values: formData });
  clearTimeout(settling);
  setReady(false);
  detail.xhr.addEventListener("loadend", () => finish(detail.xhr));
});

function finish(xhr) {
  trouble.hidden = xhr.status >= 200 && xhr.status < 400;
  if (trouble.hidden) {
    renewedAt = Date.now();
    settling = setTimeout(setReady, SETTLE_MS, true);
    // With the focus on a comment that overflows, Space and the arrows read the rest of it.
    const long = [...work.querySelectorAll("div.comment")].find((text) => text.scrollHeight > text.clientHeight);
    (work.querySelector("[autofocus]:not(dialog *)") ?? long ?? work).focus({ preventScroll: true });
    if (work.getBoundingClientRect().top < 0) work.scrollIntoView();
    htmx.trigger(document.body, "saved");
    return;
  }
  const explained = xhr.status === 401 || xhr.getResponseHeader("Content-Type")?.startsWith("text/plain");
  trouble.querySelector("span").textContent = explained ? xhr.responseText : "The server did not answer.";
  document.querySelector("dialog[open]")?.close();
  setReady(true);
  trouble.querySelector("button").focus();
}
trouble.querySelector("button").addEventListener("click", () => lastRequest());
window.addEventListener("online", () => trouble.hidden || lastRequest());
window.addEventListener("beforeunload", (event) => trouble.hidden || event.preventDefault());

// Signing in again in another tab changes the CSRF token, and this tab's answer must still save.
document.addEventListener("htmx:configRequest", ({ detail }) => {
  const token = document.cookie.match(/(?:^|; )csrftoken=([^;]+)/);
  if (token) detail.headers["X-CSRFToken"] = token[1];
});

// Only signs of life renew a lease, so that a forgotten tab gives its card up.
for (const sign of ["keydown", "pointermove", "pointerdown", "scroll"]) {
  document.addEventListener(sign, () => {
    const lease = work.querySelector("[data-lease-seconds]");
    if (!ready || !lease || Date.now() - renewedAt < lease.dataset.leaseSeconds * 1000 / 4) return;
    renewedAt = Date.now();
    htmx.trigger(lease, "renew");
  }, { capture: true, passive: true });
}

document.getElementById("show-keys").addEventListener("click", () => {
  keys.querySelector("ul").replaceChildren(...keyed(work).map((control) => {
    const row = document.createElement("li");
    const label = (control.labels?.[0] ?? control).cloneNode(true);
    label.querySelectorAll("kbd, small").forEach((each) => each.remove());
    row.append(Object.assign(document.createElement("kbd"), { textContent: control.dataset.key.toUpperCase() }));
    row.append(` ${control.dataset.help ?? label.textContent}`);
    return row;
  }));
  keys.showModal();
});

// Speech input can set off single keys by accident, so they can be turned off.
useKeys.checked = localStorage.keys !== "off";
useKeys.addEventListener("change", () => { localStorage.keys = useKeys.checked ? "on" : "off"; });

function scheduleRest() {
  rest.hidden = true;
  if (Number(rest.dataset.minutes)) setTimeout(() => { rest.hidden = false; }, rest.dataset.minutes * 60000);
}
rest.querySelector("button").addEventListener("click", () => {
  scheduleRest();
  work.focus();
});
scheduleRest();
