// Chromium ignores `download` on a link to a local file, so the page saves a copy that it carries.
const carriedCopy = async (link) => {
  if (link.dataset.panel) {
    const panel = link.closest("figure").querySelectorAll(".panels > svg")[link.dataset.panel - 1];
    return new Blob([new XMLSerializer().serializeToString(panel)]);
  }
  const text = document.getElementById("_downloads").textContent;
  const packed = new Blob([Uint8Array.from(atob(text), (byte) => byte.charCodeAt())]);
  const all = await new Response(packed.stream().pipeThrough(new DecompressionStream("deflate"))).blob();
  return all.slice(...link.dataset.span.split(" ").map(Number));
};

for (const link of document.querySelectorAll("a[data-panel], a[data-span]")) {
  link.addEventListener("click", async (event) => {
    event.preventDefault();
    const file = new Blob([await carriedCopy(link)], { type: "application/octet-stream" });
    const href = URL.createObjectURL(file);
    Object.assign(document.createElement("a"), { href, download: link.download }).click();
  });
}
