
// The product's filter syntax, over facts that the product wrote into the page.
const facts = JSON.parse(document.getElementById('facts').textContent);
const RUN_KEYS = ['branch', 'commit', 'run', 'kind'], PLACE_KEY = /^(browser|os|project|env\..*)$/;
const testFacts = facts.tests.map(([name, id, owner, file, tag, changes, figures, incidents]) => ({
  name, id, figures, incidents,
  owner: facts.texts[owner], file: facts.texts[file], tag: facts.texts[tag], changes: facts.texts[changes].split(' '),
}));
const TERM = new RegExp(facts.term, 'g');

const known = (key, name) => Object.keys(facts.aliases[key]).find(
  each => (name.match(/[a-z]+/g) || []).some(word => new RegExp(`^(${facts.aliases[key][each]})$`).test(word)));

function bound(key, text) {
  const [units, example] = facts.units[key], [, sign, number, unit] = text.match(`^(?:${facts.bound})$`) || [];
  const limit = Number((number?.replace(',', '.') * units[unit]).toFixed(9));
  if (Number.isNaN(limit) || ('%' in units && limit > 1)) {
    throw new RangeError(`${key}:${text} is not a comparison: write it as in ${key}:${example}`);
  }
  const index = Object.keys(facts.units).indexOf(key);
  return ({ [index]: value }) => value !== null && (value === limit ? !/^[<>]$/.test(sign) : sign[0] === (value < limit ? '<' : '>'));
}

function parse(text) {
  const terms = [];
  for (const [, not, written = '', quoted, bare] of text.toLowerCase().matchAll(TERM)) {
    if (written in facts.units) {
      terms.push({ key: written, values: [bound(written, quoted || bare || '')], not: !!not });
      continue;
    }
    const key = written.replace(/^env\.(?=(browser|os|project)$)/, '');
    const values = (key && bare ? bare.split(',') : [quoted || bare]).filter(Boolean)
      .map(value => (key === 'browser' && known(key, value)) || value);
    const choices = facts.choices[key], unknown = choices && values.find(value => !choices.includes(value));
    if (unknown) throw new RangeError(`${key}:${unknown} is unknown: choose from ${choices.join(', ')}`);
    const either = key && !not && terms.find(term => term.key === key && !term.not);
    if (either) either.values.push(...values);
    else if (values.length && key !== 'by') terms.push({ key, values, not: !!not });
  }
  return terms;
}

function fits(fact = 'unknown', value) {
  const parts = value.split('*').map(part => part.replace(/\W/g, '\\$&'));
  return new RegExp(`^${parts.join('.*')}$`).test(fact);
}

function placeFits(place, key, value) {
  const system = key === 'os' && known(key, value), own = place[facts.osName];
  if (!system) return fits(place[key.replace(/^env\./, '')], value);
  const plain = /^(linux|mac ?(os ?x?)?|os ?x|darwin|win(32|64|dows)?)$/.test(value);
  return own && !plain ? own.startsWith(value) || fits(own, value) : place.os === system;
}

const holds = (terms, test) => terms.every(({ key, values, not }) => values.some(value => test(key, value)) !== not);
const ofResults = term => RUN_KEYS.includes(term.key) || PLACE_KEY.test(term.key);

function refuse(terms, text) {
  const keys = [...new Set(terms.map(term => `“${term.key}:”`))].join(' with ');
  throw new RangeError(`This page cannot work out ${keys}. To get that report, run ` +
    `flaketui export -o report.html --filter '${text.trim().replaceAll("'", "'\\''")}'`);
}

// Which results the terms choose: 'all', 'none', or the name of one of facts.scopes.
function scopeOf(terms, text) {
  const ofRuns = terms.filter(term => RUN_KEYS.includes(term.key)), ofPlaces = terms.filter(term => PLACE_KEY.test(term.key));
  const keepsEveryRun = facts.runs.every(run => holds(ofRuns, (key, value) => fits(run[key], value)));
  if (!keepsEveryRun || ofRuns.some(term => ['commit', 'run'].includes(term.key))) refuse(ofRuns, text);
  const places = [...facts.environments.keys()].filter(
    index => holds(ofPlaces, (key, value) => placeFits(facts.environments[index], key, value)));
  if (!places.length) return 'none';
  if (places.length === facts.environments.length) return 'all';
  if (!(places.join() in facts.scopes)) refuse(ofPlaces, text);
  const ofWhole = terms.filter(term => ['change', 'error'].includes(term.key));
  if (ofWhole.length) refuse([...ofPlaces, ...ofWhole], text);
  return places.join();
}

// Verdict, Where and Owner. Only whole words count, so that part of a name finds no verdict.
const SHOWN_COLUMNS = [1, 6, 8];
function shows(row, text) {
  const word = new RegExp(`(?<![\\p{L}\\p{N}])${text.replace(/[\\^$.*+?()[\]{}|/]/g, '\\$&')}(?![\\p{L}\\p{N}])`, 'u');
  return SHOWN_COLUMNS.some(column => word.test(row.cells[column].textContent.toLowerCase()));
}

function matcher(terms, text) {
  const withError = new Map();
  for (const term of terms.filter(term => term.key === 'error')) {
    if (!facts.errors) refuse([term], text);
    for (const value of term.values) {
      withError.set(value, new Set(Object.entries(facts.errors).flatMap(([line, tests]) => line.includes(value) ? tests : [])));
    }
  }
  return ({ row, test, figures }) => {
    const { name, id, owner, file, tag, changes, incidents } = testFacts[test], [words, numbers] = facts.figures[figures];
    return holds(terms, (key, value) => {
      if (!key) return name.includes(value) || id.split(' ').includes(value) || shows(row, value);
      if (key in facts.units) return value(numbers);
      if (key === 'error') return withError.get(value).has(test);
      if (key === 'verdict' || key === 'class') return words.includes(value);
      if (key === 'incident') return incidents.includes(facts.incidents.indexOf(value));
      if (key === 'change') return changes.includes(value);
      return { id, owner, file, tag }[key].includes(value);
    });
  };
}

function keyHint(terms) {
  const words = terms.filter(term => !term.key && !term.not).map(term => term.values[0]);
  const match = words.map(word => word.match(`^(?:${facts.likeAKey})$`)).find(Boolean);
  return match ? `. ${match[1]}: is not a key. The keys are ${facts.keys.join(', ')} and env.KEY.` : '';
}

const filter = document.getElementById('filter');
if (filter) {
  const status = filter.nextElementSibling, recounted = document.querySelector('#recounted tbody');
  const whole = all('.tests tbody tr').map((row, test) => ({ row, test, figures: testFacts[test].figures }));
  const entries = new Map([['all', whole], ['none', []]]);
  const storageKey = `flaketui filter ${location.pathname}`;

  function entriesOf(scope) {
    if (!entries.has(scope)) {
      entries.set(scope, facts.scopes[scope].map(([test, figures, cells]) => {
        // The cells were escaped by the same template as the rest of the page.
        const row = element('tr', { innerHTML: facts.cells[cells] });
        row.prepend(whole[test].row.cells[0].cloneNode(true));
        return { row, test, figures };
      }));
    }
    return entries.get(scope);
  }

  function search(text) {
    const terms = parse(text), scope = scopeOf(terms, text), among = entriesOf(scope);
    const rows = among.filter(matcher(terms.filter(term => !ofResults(term)), text)).map(entry => entry.row);
    const counts = `${numeral(rows.length)} of ${numeral(whole.length)} tests${rows.length ? '' : keyHint(terms)}`;
    return { rows, recount: scope !== 'all', filtered: terms.length > 0, message: terms.length ? counts : '' };
  }

  function show({ rows, recount, filtered, message }) {
    const kept = new Set(rows);
    for (const { row } of whole) row.hidden = !kept.has(row);
    recounted.replaceChildren(...recount ? rows : []);
    for (const head of all('#recounted th')) head.ariaSort = null;
    status.value = message;
    for (const group of all('#tests .group')) {
      const shown = all('tbody tr:not([hidden])', group).length;
      group.hidden = !shown;
      group.open = filtered;
      group.querySelector('.shown').textContent = !filtered ? '' : group.id === 'recounted' ? `${numeral(shown)} ` : `${numeral(shown)} of `;
      shorten(group.querySelector('tbody'));
    }
  }

  filter.oninput = () => {
    stored('sessionStorage', storageKey, filter.value);
    try {
      show(search(filter.value));
      status.className = 'quiet';
    } catch (error) {
      if (!(error instanceof RangeError)) throw error;
      show({ rows: [], filtered: true, message: error.message });
      status.className = 'failed';
    }
  };
  filter.parentElement.hidden = false;
  filter.value = stored('sessionStorage', storageKey) || '';
  if (filter.value) filter.oninput();
}
