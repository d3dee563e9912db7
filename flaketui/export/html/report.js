const all = (selector, root = document) => [...root.querySelectorAll(selector)];

const theme = document.getElementById('theme');
theme.hidden = false;
theme.onclick = () => {
  const style = document.documentElement.style;
  const dark = style.colorScheme ? style.colorScheme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;
  style.colorScheme = dark ? 'light' : 'dark';
};

const filter = document.getElementById('filter');
if (filter) {
  const words = row => [...row.cells].map(cell => (cell.querySelector('summary') || cell).textContent).join(' ');
  const verdict = row => row.cells[1].querySelector('.flaky') ? 'flaky' : row.cells[1].querySelector('.failed') ? 'broken' : '';
  const rows = all('.tests tbody tr').map(row => [row, `${words(row)} ${verdict(row)}`.toLowerCase()]);
  filter.parentElement.hidden = false;
  filter.oninput = () => {
    const terms = filter.value.toLowerCase().split(/\s+/).filter(term => term && term !== '!');
    for (const [row, text] of rows) {
      row.hidden = !terms.every(term => term[0] === '!' ? !text.includes(term.slice(1)) : text.includes(term));
    }
    const shown = rows.filter(([row]) => !row.hidden).length;
    filter.nextElementSibling.value = terms.length ? `${shown} of ${rows.length} tests` : '';
    const clean = document.getElementById('clean');
    if (clean) clean.open = terms.length > 0 && !!clean.querySelector('tbody tr:not([hidden])');
  };
}

for (const head of all('.tests th').filter(head => head.textContent.trim() !== 'Trend')) {
  const button = document.createElement('button');
  button.append(...head.childNodes);
  head.append(button);
  button.onclick = () => {
    const table = head.closest('table'), numbers = 'numbers' in head.dataset;
    const down = head.ariaSort ? head.ariaSort === 'ascending' : numbers;
    for (const other of all('th', table)) other.ariaSort = null;
    head.ariaSort = down ? 'descending' : 'ascending';
    const key = cell => numbers ? Number(cell.dataset.n || 0) : cell.textContent.toLowerCase();
    const keyed = [...table.tBodies[0].rows].map(row => [key(row.cells[head.cellIndex]), row]);
    keyed.sort(([a], [b]) => (a < b ? -1 : a > b ? 1 : 0) * (down ? -1 : 1));
    table.tBodies[0].replaceChildren(...keyed.map(([, row]) => row));
  };
}
