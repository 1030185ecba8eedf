// What the console's pages gain from a script: regions that refresh, an editor
// that checks as you type, and forms that keep a typed secret when they fail.

const parse = (html) => new DOMParser().parseFromString(html, "text/html");
const pageOf = async (response) => parse((await response?.text().catch(() => "")) ?? "");

// morph makes a node like a fresh one in place, so that focus and scrolling stay.
function morph(node, fresh) {
  if (node.nodeName !== fresh.nodeName || node.id !== fresh.id) return node.replaceWith(fresh);
  if (node.nodeType !== Node.ELEMENT_NODE) {
    if (node.data !== fresh.data) node.data = fresh.data;
    return;
  }
  const { value, checked } = fresh;
  for (const { name } of [...node.attributes]) if (!fresh.hasAttribute(name)) node.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  const old = [...node.childNodes];
  const children = [...fresh.childNodes];
  children.forEach((child, i) => (old[i] ? morph(old[i], child) : node.append(child)));
  old.slice(children.length).forEach((child) => child.remove());
  if (node.matches("[type=radio], [type=checkbox]")) node.checked = checked;
  else if (node.matches("input, select, textarea") && node.value.trim() !== value.trim()) node.value = value;
}

function update(id, page) {
  const node = document.getElementById(id);
  const fresh = page.getElementById(id);
  if (node && fresh) morph(node, fresh);
}

const showProblem = () => document.querySelector("#message [role=alert]")?.focus();

function complain(text) {
  const banner = Object.assign(document.createElement("p"), { className: "banner bad", role: "alert", tabIndex: -1, textContent: text });
  document.getElementById("message").replaceChildren(banner);
}

const post = (form, button) => fetch(location.href, { method: "POST", body: new URLSearchParams(new FormData(form, button)) });

// Reloading must neither send a form again nor repeat a notice.
const address = new URL(location.href);
address.searchParams.delete("done");
history.replaceState(null, "", address);
showProblem();

for (const region of document.querySelectorAll("[data-live]")) {
  const refresh = async () => {
    if (!document.hidden) {
      const response = await fetch(region.dataset.from ?? location.href).catch(() => null);
      // The sign-in has ended. A page that shows a key once must stay.
      if (response?.redirected && !region.dataset.from) return location.reload();
      if (response?.ok) {
        const page = await pageOf(response);
        update(region.id, page);
        update("waiting", page);
      }
      region.classList.toggle("stale", !response?.ok || response.redirected);
    }
    if (region.dataset.live) setTimeout(refresh, region.dataset.live * 1000);
  };
  setTimeout(refresh, region.dataset.live * 1000);
}

document.addEventListener("click", async (event) => {
  const { target } = event;
  // The second of two clicks may land on the next page, whose button nobody has read.
  if (event.detail > 1 && target.matches("[name=do]")) event.preventDefault();
  if (target.matches("[data-copy]")) {
    const text = target.previousElementSibling;
    getSelection().selectAllChildren(text);
    const copied = await navigator.clipboard?.writeText(text.textContent).then(() => true, () => false);
    target.textContent = copied ? "Copied" : "Selected";
    setTimeout(() => (target.textContent = "Copy"), 1500);
  }
  if (target.matches("[data-line]")) {
    const text = document.getElementById("text");
    const lines = text.value.split("\n").slice(0, target.dataset.line);
    const end = lines.join("\n").length;
    text.focus({ preventScroll: true });
    text.setSelectionRange(end - lines.at(-1).length, end);
    text.parentElement.scrollTop = (lines.length - 4) * parseFloat(getComputedStyle(text).lineHeight);
  }
});

// No reply repeats a secret, so a form that holds one stays on the page if it fails.
document.addEventListener("submit", async (event) => {
  const { target: form, submitter } = event;
  if (submitter?.dataset.confirm && !confirm(submitter.dataset.confirm)) return event.preventDefault();
  if (![...form.querySelectorAll("[type=password]")].some((input) => input.value)) return;
  event.preventDefault();
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  const response = await post(form, submitter).catch(() => null);
  form.ariaBusy = null;
  if (response?.redirected) return location.assign(response.url);
  const page = await pageOf(response);
  if (page.getElementById("message")) update(response.ok ? "main" : "message", page);
  else complain("The gateway cannot be reached. Try again.");
  showProblem();
});

const editor = document.getElementById("editor");
if (editor) {
  const button = (action) => editor.querySelector(`[name=do][value=${action}]`);
  // turn counts keystrokes and requests. Only an answer to the latest is shown.
  let turn = 0;
  let timer;
  // behind is set while an answer is owed.
  let behind = false;

  // A save is sent from here too, so that the draft stays if it fails.
  const send = async (action) => {
    if (editor.inert) return;
    clearTimeout(timer);
    const mine = ++turn;
    const answer = post(editor, button(action)).catch(() => null);
    behind = true;
    editor.ariaBusy = "true";
    editor.inert = action === "save" || action === "overwrite";
    const response = await answer;
    if (response?.redirected) return location.assign(response.url);
    const page = await pageOf(response);
    if (mine !== turn) return;
    behind = editor.inert = false;
    editor.ariaBusy = null;
    if (page.getElementById("editor")) {
      update("editor", page);
      update("message", page);
    } else {
      const cause = page.querySelector("#message [role=alert]")?.textContent ?? "The gateway cannot be reached.";
      complain(`${cause} Your draft is still here${response?.status === 401 ? ", so use another tab for that" : ""}.`);
    }
    if (action !== "check") showProblem();
  };

  editor.addEventListener("input", ({ target }) => {
    if (editor.inert) return;
    turn++;
    editor.ariaBusy = null;
    clearTimeout(timer);
    if (!target.dataset.aside && target.name !== "find") editor.dataset.changed = "";
    if (target.id === "text") target.rows = target.value.split("\n").length;
    if (target.id === "text" || target.name === "find" || (target.dataset.aside && behind)) {
      behind = true;
      timer = setTimeout(send, 400, "check");
    }
  });
  editor.addEventListener("change", ({ target }) => target.closest("#tools") && target.name !== "find" && send("check"));
  editor.addEventListener("submit", (event) => {
    const action = event.submitter.value;
    event.preventDefault();
    send(action === "check" ? (document.activeElement.dataset.aside ?? action) : action);
  });
  addEventListener("beforeunload", (event) => "changed" in editor.dataset && !editor.inert && event.preventDefault());
  // Going back may bring the page back as it was while it saved.
  addEventListener("pageshow", ({ persisted }) => persisted && editor.inert && location.reload());
}
