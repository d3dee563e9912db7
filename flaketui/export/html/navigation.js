
// The style sheet opens whatever the address names. This adds unfolding, focus and the keyboard.
const DIALOG = '.sheet, .screen', OPENED = '.sheet:target, .screen:target';
let opener, dialog;

function follow() {
  // The browser restores the scroll position of an address that the reader returns to.
  const returning = history.state?.visited;
  history.replaceState({ visited: true }, '');
  const target = document.getElementById(location.hash.slice(1)), closed = dialog;
  if (target?.closest('.beyond')) lengthen(target.closest('[data-long]'));
  for (let fold = target?.closest('details'); fold; fold = fold.parentElement.closest('details')) fold.open = true;
  for (const behind of all('nav, header, main')) behind.inert = !!target?.matches('.sheet');
  if (closed) Object.assign(closed, { role: null, ariaModal: null, ariaLabel: null });
  dialog = target?.matches(DIALOG) ? target : undefined;
  if (dialog) {
    Object.assign(dialog, { role: 'dialog', ariaModal: 'true', ariaLabel: dialog.querySelector('h2, strong').textContent });
    dialog.querySelector('.close').focus({ preventScroll: true });
  } else if (target && !returning) target.scrollIntoView();
  else if (closed && opener) {
    opener.link.focus({ preventScroll: true });
    // An opened screenshot leaves the page's flow, which moves everything below it.
    scrollBy(0, opener.link.getBoundingClientRect().top - opener.top);
  }
}

function cycleFocus(event, within) {
  const stops = all('a[href], button, [tabindex="0"]', within).filter(stop => stop.getClientRects().length);
  const at = stops.indexOf(document.activeElement);
  event.preventDefault();
  stops.at(event.shiftKey ? Math.max(at, 0) - 1 : (at + 1) % stops.length).focus();
}

addEventListener('click', event => {
  const link = event.target.closest('main a');
  if (link && !dialog) opener = { link, top: link.getBoundingClientRect().top };
});
addEventListener('keydown', event => {
  const opened = document.querySelector(OPENED);
  if (opened && event.key === 'Escape') opened.querySelector('.close').click();
  if (opened && event.key === 'Tab') cycleFocus(event, opened);
});
addEventListener('hashchange', follow);
follow();
