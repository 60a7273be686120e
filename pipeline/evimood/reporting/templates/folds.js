// Opens folded sections for a link that leads into them, and for printing.
const reveal = (hash) => {
  const target = document.getElementById(decodeURIComponent(hash.slice(1)));
  if (!target?.closest("details")) return;
  for (let fold = target; (fold = fold.closest("details")); fold = fold.parentElement) fold.open = true;
  target.scrollIntoView();
};
addEventListener("hashchange", () => reveal(location.hash));
addEventListener("click", ({ target }) => { // a second click on a link changes no hash
  if (target.closest("a")?.href === location.href) reveal(location.hash);
});
reveal(location.hash);

const folded = [];
addEventListener("beforeprint", () => {
  folded.push(...document.querySelectorAll("details:not([open])"));
  for (const fold of folded) fold.open = true;
});
addEventListener("afterprint", () => {
  for (const fold of folded.splice(0)) fold.open = false;
});
