// The working screen: keys, failed saves and break reminders. See templates/work.html.
const work = document.getElementById("work");
const trouble = document.getElementById("trouble");
const rest = document.getElementById("rest");
const keys = document.getElementById("keys");

// Nobody reads a comment this fast, so a press this soon is a double press meant for the last card.
const SETTLE_MS = 300;
let ready = true;
let lastRequest = null;
let settling;

function setReady(state) {
  ready = state;
  work.toggleAttribute("data-ready", state);
  for (const button of work.querySelectorAll("button")) button.setAttribute("aria-disabled", !state);
}
setReady(true);

// An element's data-key lists the keys that click it, such as "k" or "0 enter".
document.addEventListener("keydown", (event) => {
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  const key = event.key.toLowerCase();
  const typing = event.target.matches("textarea, select, input:not([type=checkbox], [type=radio])");
  const activating = key === "enter" && event.target.matches("a, button, summary");
  if (typing || activating) return;
  const scope = document.querySelector("dialog[open]") ?? document;
  const control = [...scope.querySelectorAll("[data-key]")].find((each) => each.dataset.key.split(" ").includes(key));
  if (!control) return;
  event.preventDefault();
  control.click();
});

work.addEventListener("click", (event) => {
  if (!ready && event.target.closest("button, input, label")) {
    event.preventDefault();
    event.stopPropagation();
  } else if (event.target.closest(".reveal")) {
    event.target.closest(".reading").classList.remove("blurred");
    event.target.closest(".reveal").remove();
  } else if (event.target.closest("[data-opens]")) {
    document.getElementById(event.target.closest("[data-opens]").dataset.opens).showModal();
  }
}, { capture: true });

work.addEventListener("htmx:beforeRequest", ({ detail }) => {
  if (detail.target !== work) return;
  const { verb, path, formData, elt } = detail.requestConfig;
  lastRequest = () => htmx.ajax(verb, path, { source: elt, target: work, values: formData });
  clearTimeout(settling);
  setReady(false);
  detail.xhr.addEventListener("loadend", () => finish(detail.xhr));
});

function finish(xhr) {
  trouble.hidden = xhr.status >= 200 && xhr.status < 400;
  if (trouble.hidden) {
    setReady(false);
    settling = setTimeout(setReady, SETTLE_MS, true);
    (work.querySelector("[autofocus]:not(dialog *)") ?? work).focus({ preventScroll: true });
    if (work.getBoundingClientRect().top < 0) work.scrollIntoView();
    return;
  }
  const explained = xhr.getResponseHeader("Content-Type")?.startsWith("text/plain");
  trouble.querySelector("span").textContent = explained ? xhr.responseText : "The server did not answer.";
  document.querySelector("dialog[open]")?.close();
  setReady(true);
  trouble.querySelector("button").focus();
}
trouble.querySelector("button").addEventListener("click", () => lastRequest());

// Signing in again in another tab changes the CSRF token, and this tab's answer must still save.
document.addEventListener("htmx:configRequest", ({ detail }) => {
  const token = document.cookie.match(/(?:^|; )csrftoken=([^;]+)/);
  if (token) detail.headers["X-CSRFToken"] = token[1];
});

document.getElementById("show-keys").addEventListener("click", () => {
  keys.querySelector("ul").replaceChildren(...[...work.querySelectorAll("[data-key]")].map((control) => {
    const row = document.createElement("li");
    const label = (control.labels?.[0] ?? control).cloneNode(true);
    label.querySelectorAll("kbd").forEach((each) => each.remove());
    row.append(Object.assign(document.createElement("kbd"), { textContent: control.dataset.key.toUpperCase() }));
    row.append(` ${control.dataset.help ?? label.textContent}`);
    return row;
  }));
  keys.showModal();
});

function scheduleRest() {
  rest.hidden = true;
  if (Number(rest.dataset.minutes)) setTimeout(() => { rest.hidden = false; }, rest.dataset.minutes * 60000);
}
rest.querySelector("button").addEventListener("click", scheduleRest);
scheduleRest();
