const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const element = (tag, properties) => Object.assign(document.createElement(tag), properties);
const numeral = number => number.toLocaleString('en');

// Reads a setting, after writing it if a value is given. A sandboxed page has no storage.
function stored(storage, key, value) {
  try {
    if (value !== undefined) window[storage].setItem(key, value);
    return window[storage].getItem(key);
  } catch {
    return null;
  }
}

const theme = document.getElementById('theme'), rootStyle = document.documentElement.style;
theme.hidden = false;
rootStyle.colorScheme = stored('localStorage', 'flaketui theme') || '';
theme.onclick = () => {
  const dark = rootStyle.colorScheme ? rootStyle.colorScheme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;
  rootStyle.colorScheme = dark ? 'light' : 'dark';
  stored('localStorage', 'flaketui theme', rootStyle.colorScheme);
};

// A long list shows its first items and a button for the rest.
const moreButtons = new Map();
function shorten(list) {
  const items = [...list.children].filter(item => !item.hidden), most = Number(list.dataset.long || 15);
  const short = !list.dataset.whole && items.length > most + 3;
  items.forEach((item, index) => item.classList.toggle('beyond', short && index >= most));
  Object.assign(moreButtons.get(list), { hidden: !short, textContent: `Show all ${numeral(items.length)}` });
}
function lengthen(list) {
  list.dataset.whole = 'yes';
  shorten(list);
}
for (const list of all('[data-long]')) {
  moreButtons.set(list, element('button', { className: 'more', onclick: () => lengthen(list) }));
  (list.closest('.scroll') || list).after(moreButtons.get(list));
  shorten(list);
}

for (const head of all('.tests th').filter(head => head.textContent.trim() !== 'Trend')) {
  const button = element('button');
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
    shorten(table.tBodies[0]);
  };
}
