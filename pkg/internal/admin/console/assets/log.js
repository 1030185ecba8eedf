
// One answer holds only a piece of a long log, so a download is joined here. It is saved only when it is whole.
async function downloadInPieces(link) {
  const status = document.getElementById("downloading");
  const pieces = [];
  let name;
  let next = new URL(link.href);
  next.searchParams.set("pieces", "1");
  while (next) {
    status.textContent = `Downloading… ${(pieces.reduce((sum, piece) => sum + piece.size, 0) / 1e6).toFixed(1)} MB`;
    const response = await fetch(next).catch(() => null);
    const named = response?.headers.get("Content-Disposition")?.match(/filename="(.*)"/)[1];
    // The name holds the tenant's, and another tab may have changed to another tenant.
    name ??= named;
    const piece = named && named === name && (await response.blob().catch(() => null));
    if (!piece) {
      const reason = (await pageOf(response)).querySelector("#message [role=alert]")?.textContent;
      complain(`The download failed, so no file was saved. ${reason ?? "Reload the page, and try again."}`);
      return showProblem();
    }
    pieces.push(piece);
    next = response.headers.get("Tollgate-Next");
  }
  const file = URL.createObjectURL(new Blob(pieces));
  Object.assign(document.createElement("a"), { href: file, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(file), 60_000);
}

for (const link of document.querySelectorAll("[data-pieces]")) {
  link.addEventListener("click", async (event) => {
    event.preventDefault();
    const status = document.getElementById("downloading");
    if (!status.hidden) return;
    status.hidden = false;
    await downloadInPieces(link).finally(() => (status.hidden = true));
  });
}
