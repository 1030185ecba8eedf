// The policy editor checks as you type. This file follows console.js in one module.

document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-line]")) {
    const text = document.getElementById("text");
    const lines = text.value.split("\n").slice(0, target.dataset.line);
    const end = lines.join("\n").length;
    text.focus({ preventScroll: true });
    text.setSelectionRange(end - lines.at(-1).length, end);
    text.parentElement.scrollTop = (lines.length - 4) * parseFloat(getComputedStyle(text).lineHeight);
  }
});

// rewrite changes only the part of a text that differs, so that the caret stays by its words.
function rewrite(field, text) {
  const old = field.value;
  let start = 0;
  let tail = 0;
  while (start < old.length && old[start] === text[start]) start++;
  while (tail < Math.min(old.length, text.length) - start && old.at(-1 - tail) === text.at(-1 - tail)) tail++;
  field.setRangeText(text.slice(start, text.length - tail), start, old.length - tail, "preserve");
}

const editor = document.getElementById("editor");
if (editor) {
  const button = (action) => editor.querySelector(`[name=do][value=${action}]`);
  document.getElementById("zones").replaceChildren(...Intl.supportedValuesOf("timeZone").map((zone) => new Option("", zone)));
  // turn counts keystrokes and requests. Only an answer to the latest is shown.
  let turn = 0;
  let timer;
  // awaited is set while an answer is on its way, and owed once one has been passed over.
  let awaited = false;
  let owed = false;
  // typing is the field that has had a keystroke since it got the focus.
  let typing;
  let endSending;

  const nextTurn = () => {
    clearTimeout(timer);
    endSending?.();
    endSending = editor.ariaBusy = null;
    owed ||= awaited;
    awaited = false;
    return ++turn;
  };

  // An answer that would change the field that the person is in waits until they leave it.
  // Only the text follows the rows under a caret that has not been used.
  const show = (page) => {
    const field = document.activeElement;
    const fresh = field.matches("textarea, input:not([type=radio], [type=checkbox])") && page.getElementsByName(field.name)[0];
    if (fresh && fresh.value.trim() !== field.value.trim()) {
      owed = field === typing || field.id !== "text";
      if (!owed) rewrite(field, fresh.value);
    }
    if (!owed) update("editor", page);
    update("message", page);
    if (!page.getElementById("unscanned")) document.getElementById("unscanned")?.remove();
  };

  // A save is sent from here too, so that the draft stays if it fails.
  const send = async (action) => {
    if (editor.inert) return;
    const mine = nextTurn();
    const pressed = button(action);
    const saving = action === "save" || action === "overwrite";
    const answer = post(editor, pressed).catch(() => null);
    awaited = true;
    owed = false;
    if (saving || pressed.dataset.busy) endSending = sending(editor, pressed);
    const refocus = document.activeElement === pressed;
    editor.ariaBusy = "true";
    editor.inert = saving;
    const response = await answer;
    if (response?.redirected) return location.assign(response.url);
    const page = await pageOf(response);
    if (mine !== turn) return;
    awaited = editor.inert = false;
    nextTurn();
    if (refocus && document.activeElement === document.body) pressed.focus({ preventScroll: true });
    if (page.getElementById("editor")) {
      show(page);
    } else {
      const cause = page.querySelector("#message [role=alert]")?.textContent ?? "The gateway cannot be reached.";
      complain(`${cause} Your draft is still here${response?.status === 401 ? ", so use another tab for that" : ""}.`);
    }
    if (action !== "check") showProblem();
  };

  editor.addEventListener("input", ({ target }) => {
    if (editor.inert) return;
    nextTurn();
    typing = target;
    if (!target.dataset.aside && target.name !== "find") editor.dataset.changed = "";
    if (target.id === "text") target.rows = target.value.split("\n").length;
    if (target.id === "text" || target.name === "find" || (target.dataset.aside && owed)) {
      owed = true;
      timer = setTimeout(send, 400, "check");
    }
  });
  editor.addEventListener("change", ({ target }) => target.closest("#tools") && target.name !== "find" && send("check"));
  editor.addEventListener("focusout", () => {
    typing = null;
    if (owed) send("check");
  });
  editor.addEventListener("submit", (event) => {
    const action = event.submitter.value;
    event.preventDefault();
    send(action === "check" ? (document.activeElement.dataset.aside ?? action) : action);
  });
  addEventListener("beforeunload", (event) => "changed" in editor.dataset && !editor.inert && event.preventDefault());
}
