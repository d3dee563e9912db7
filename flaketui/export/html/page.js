const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

const theme = document.getElementById('theme');
theme.hidden = false;
theme.onclick = () => {
  const style = document.documentElement.style;
  const dark = style.colorScheme ? style.colorScheme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;
  style.colorScheme = dark ? 'light' : 'dark';
};

// A long list shows its first items and a button for the rest.
const moreButtons = new Map();
function shorten(list) {
  const items = [...list.children].filter(item => !item.hidden), most = Number(list.dataset.long || 15);
  const short = !list.dataset.whole && items.length > most + 3;
  items.forEach((item, index) => item.classList.toggle('beyond', short && index >= most));
  Object.assign(moreButtons.get(list), { hidden: !short, textContent: `Show all ${items.length.toLocaleString('en')}` });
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

// The style sheet opens whatever the address names. This adds unfolding and the keyboard.
const OPENED = '.sheet:target, .screen:target';
let opener;
function follow() {
  const target = document.getElementById(location.hash.slice(1));
  if (target?.closest('.beyond')) lengthen(target.closest('[data-long]'));
  for (let fold = target?.closest('details'); fold; fold = fold.parentElement.closest('details')) fold.open = true;
  for (const behind of all('nav, header, main')) behind.inert = !!target?.matches('.sheet');
  if (target?.matches('.sheet, .screen')) target.querySelector('.close').focus();
  else if (target) target.scrollIntoView();
  else opener?.focus({ preventScroll: true });
}
addEventListener('click', event => { opener = event.target.closest('main a:not(.close)') || opener; });
addEventListener('keydown', event => {
  if (event.key === 'Escape') document.querySelector(OPENED)?.querySelector('.close').click();
});
addEventListener('hashchange', follow);
follow();
