// Runs before the first paint, so that a chosen theme never flashes the other one.
document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "";

addEventListener("click", ({ target }) => {
  if (!target.closest("#theme")) return;
  const root = document.documentElement.dataset;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const chosen = (root.theme || system) === "dark" ? "light" : "dark";
  root.theme = chosen === system ? "" : chosen;
  localStorage.setItem("theme", root.theme);
});
