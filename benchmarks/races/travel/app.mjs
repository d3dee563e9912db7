import { h, hydrate } from 'preact';
import { useEffect, useState } from 'preact/hooks';

async function call(path, method = 'GET', body) {
  const response = await fetch(`/svc/${path}`, { method, body: body && JSON.stringify(body) });
  if (!response.ok) throw new Error(`HTTP ${response.status}`);
  return response.json();
}
function useData(path, initial) {
  const [data, set] = useState(initial);
  useEffect(() => void call(path).then(set), [path]);
  return data;
}
const button = (text, onClick, rest) => h('button', { onClick, ...rest }, text);
const output = (text) => h('output', null, text);
const field = (name, props) => h('label', null, name, h('input', props));
const choice = (name, options, props) => h('label', null, name, h('select', props, options.map((each) => h('option', null, each))));

const screens = {
  home() {
    const [text, say] = useState('');
    useEffect(() => void import('/vendor/cmp.js'), []);
    return [button('Explore', () => say('12 ideas')), output(text)];
  },
  passport() {
    const [note, setNote] = useState(null);
    const [step, setStep] = useState(1);
    const save = () => call('passport', 'PUT', {}).then(({ ms }) => (setNote('Stored'), setTimeout(() => setNote(null), ms)));
    return [button('Store', save), button('Continue', () => setStep(2)), output(`Step ${step}`), note && h('section', { class: 'flash', role: 'alert' }, h('p', null, note))];
  },
  guests() {
    const [guests, set] = useState(1);
    return [button('Add guest', () => set(guests + 1)), output(`${guests} guests`)];
  },
  currency() {
    useEffect(() => void requestIdleCallback(() => import('/chunks/8312.js')), []);
    return [choice('Currency', ['EUR', 'GBP']), h('output', { dangerouslySetInnerHTML: { __html: '€80' } })];
  },
  hotels() {
    const [page, set] = useState(1);
    return [button('Next', () => set(page + 1)), h('ol', null, useData(`stays?page=${page}`, []).map((each) => h('li', null, each)))];
  },
  guide() {
    const [city, set] = useState('rome');
    return [choice('City', ['rome', 'oslo', 'lima'], { onChange: (e) => set(e.target.value) }), output(useData(`cities/${city}/summary`, ''))];
  },
  tickets() {
    const [text, say] = useState('');
    const check = () => call('jobs/41').then((job) => (job.done ? say('2 tickets issued') : setTimeout(check, 250)));
    return [button('Issue', () => (say('Queued'), call('jobs', 'POST', {}).then(check))), output(text)];
  },
  drawer() {
    const [open, set] = useState(false);
    const { seconds } = useData('theme', { seconds: 0 });
    return [button('Filters', () => set(true)), h('aside', { style: `width:${open ? 300 : 10}px;height:40px;transition:width ${seconds}s linear` })];
  },
  pay() {
    const [paid, set] = useState(false);
    const pay = () => call('charges', 'POST', {}).then(() => (history.pushState(null, '', '/thanks'), set(true)));
    return paid ? h('h2', null, 'Thanks') : button('Pay now', pay);
  },
  gate() {
    const [text, say] = useState('Gate –');
    useEffect(() => void (new EventSource('/svc/departures').onmessage = (e) => say(e.data)), []);
    return output(text);
  },
  traveller() {
    const [text, say] = useState('');
    const { locale } = useData('i18n', { locale: null });
    const submit = (e) => (e.preventDefault(), call('travellers', 'POST', Object.fromEntries(new FormData(e.target))).then(say, () => say('Name is required')));
    return [h('form', { key: locale, onSubmit: submit }, field('Given name', { name: 'given' }), field('Family name', { name: 'family' }), button('Register', null, { disabled: !locale })), output(text)];
  },
  seats() {
    const [cabin, set] = useState('Economy');
    const [ready, setReady] = useState(false);
    useEffect(() => void call('defaults').then((each) => (set(each.cabin), setReady(true))), []);
    return [choice('Cabin', ['Economy', 'Business'], { value: cabin, onChange: (e) => set(e.target.value) }), ready && output(`Flying ${cabin}`)];
  },
  saved() {
    return h('ul', null, useData('wishlist', []).map((each) => h('li', null, each, button('Forget', () => call(`wishlist/${each}`, 'DELETE').then(() => location.reload())))));
  },
  quote() {
    const [text, say] = useState('');
    return [button('Quote', () => call('quotes', 'POST', {}).then((each) => say(`€${each.price + each.tax}`))), output(text)];
  },
  cancel() {
    return [button('Cancel trip', () => window.booking.cancel()), output('Booked')];
  },
  visa() {
    const [text, say] = useState('');
    return [button('Check visa', () => call('visas', 'POST', {}).then(say, () => {})), output(text)];
  },
};

hydrate(h(screens[document.querySelector('main').dataset.screen]), document.querySelector('main'));
