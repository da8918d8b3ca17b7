// The search box hides the entries whose column has another name.
const search = document.getElementById("find");
search?.addEventListener("input", () => {
  const wanted = search.value.trim().toLowerCase();
  const entries = [...document.querySelectorAll("[data-column]")];
  for (const entry of entries) entry.hidden = !entry.dataset.column.toLowerCase().includes(wanted);
  const shown = entries.filter((entry) => !entry.hidden).length;
  document.getElementById("found").textContent = wanted ? `${shown} of ${entries.length} match.` : "";
});
