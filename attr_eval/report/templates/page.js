// The page reads whole without this script, which adds the controls that need it.
const button = (text, onclick) => Object.assign(document.createElement("button"), { textContent: text, onclick });

const dialog = document.querySelector("dialog");
for (const group of document.querySelectorAll(".pictures:has(img)")) {
  const pictures = group.lastElementChild;
  pictures.onclick = () => {
    dialog.lastElementChild.replaceChildren(pictures.cloneNode(true));
    dialog.showModal();
  };
  group.prepend(button("Enlarge", pictures.onclick));
}
dialog.onclick = (event) => event.target === dialog && dialog.close();

const table = document.querySelector(".cases");
if (table) {
  const rows = [...table.tBodies[0].rows];
  const texts = rows.map((row) => [...row.cells].map((cell) => cell.textContent).join(" ").toLowerCase());
  const search = document.querySelector("search");
  search.hidden = false;
  search.oninput = (event) => {
    const words = event.target.value.toLowerCase().split(/\s+/);
    rows.forEach((row, at) => (row.hidden = !words.every((word) => texts[at].includes(word))));
    search.querySelector("output").value = `${rows.filter((row) => !row.hidden).length} of ${rows.length}`;
  };

  const headers = [...table.tHead.rows[0].cells];
  const byText = new Intl.Collator("en", { numeric: true }).compare;
  headers.forEach((header, column) => {
    const sort = () => {
      const way = header.ariaSort === "ascending" ? -1 : 1;
      headers.forEach((each) => (each.ariaSort = null));
      header.ariaSort = way > 0 ? "ascending" : "descending";
      const keyed = rows.map((row) => {
        const text = row.cells[column].textContent;
        return { row, text, number: parseFloat(text) };
      });
      // Rows without a number go last, either way.
      keyed.sort((a, b) => isNaN(a.number) - isNaN(b.number) || way * (a.number - b.number || byText(a.text, b.text)));
      table.tBodies[0].append(...keyed.map((each) => each.row));
    };
    header.replaceChildren(button(header.textContent, sort));
  });
}
