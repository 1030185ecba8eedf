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
