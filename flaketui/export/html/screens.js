
// Outlines what changed, and shows it close up. A diff marks changed pixels in pure red.
const CELL = 16, MARGIN = 24, MOST_CLOSE_UPS = 3;

function changedAreas(diff) {
  const { naturalWidth: width, naturalHeight: height } = diff;
  const context = element('canvas', { width, height }).getContext('2d');
  context.drawImage(diff, 0, 0);
  const { data } = context.getImageData(0, 0, width, height), across = Math.ceil(width / CELL) + 2;
  const cells = new Set();
  for (let at = 0; at < data.length; at += 4) {
    if (data[at] === 255 && !data[at + 1] && !data[at + 2]) {
      cells.add(Math.floor(at / 4 / width / CELL) * across + Math.floor(at / 4 % width / CELL));
    }
  }
  const areas = [];
  for (const first of cells) {
    const joined = [first], area = { left: width, top: height, right: 0, bottom: 0 };
    cells.delete(first);
    for (const cell of joined) {
      const x = cell % across * CELL, y = Math.floor(cell / across) * CELL;
      area.left = Math.min(area.left, Math.max(x - 4, 0));
      area.top = Math.min(area.top, Math.max(y - 4, 0));
      area.right = Math.max(area.right, Math.min(x + CELL + 4, width));
      area.bottom = Math.max(area.bottom, Math.min(y + CELL + 4, height));
      for (const row of [-across, 0, across]) {
        for (const next of [cell + row - 1, cell + row, cell + row + 1]) if (cells.delete(next)) joined.push(next);
      }
    }
    areas.push({ ...area, size: joined.length });
  }
  return areas.sort((a, b) => b.size - a.size).slice(0, 50);
}

function outline(image, area) {
  const box = element('span', { className: 'outline' }), { naturalWidth: width, naturalHeight: height } = image;
  const sides = [area.top / height, 1 - area.right / width, 1 - area.bottom / height, area.left / width];
  box.style.inset = sides.map(share => `${Math.max(100 * share, 0)}%`).join(' ');
  image.after(box);
}

function closeUp(image, area) {
  const left = Math.max(area.left - 2 * MARGIN, 0), top = Math.max(area.top - MARGIN / 2, 0);
  const canvas = element('canvas', { width: area.right + 2 * MARGIN - left, height: area.bottom + MARGIN / 2 - top });
  canvas.getContext('2d').drawImage(image, -left, -top);
  canvas.style.width = `${2 * canvas.width}px`;
  const figure = element('figure');
  figure.append(element('figcaption', { className: 'quiet', textContent: `${image.closest('figure').firstChild.textContent}, close up` }), canvas);
  return figure;
}

async function mark(card) {
  const images = all('img', card), diff = card.querySelector('[data-side=diff]');
  await Promise.all(images.map(image => image.decode()));
  const areas = changedAreas(diff), pair = images.filter(image => image !== diff);
  for (const area of areas) for (const image of images) outline(image, area);
  const small = areas.filter(area => area.right - area.left < diff.naturalWidth / 2 && area.bottom - area.top < 300);
  for (const area of small.slice(0, MOST_CLOSE_UPS)) {
    const row = element('div', { className: 'close-ups' });
    row.append(...pair.map(image => closeUp(image, area)));
    card.querySelector('.sides').before(row);
  }
}

const watcher = new IntersectionObserver(entries => {
  for (const { target } of entries.filter(entry => entry.isIntersecting)) {
    watcher.unobserve(target);
    mark(target);
  }
}, { rootMargin: '1000px' });
for (const card of all('.screen:has([data-side=diff])')) watcher.observe(card);
