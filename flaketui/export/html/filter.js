
// The product's filter syntax, over facts that the product wrote into the page.
const facts = JSON.parse(document.getElementById('facts').textContent);
const RUN_KEYS = ['branch', 'commit', 'run', 'kind'], TEXT_KEYS = ['', 'id', 'owner', 'file', 'tag'];
const TROUBLED = ['broken', 'flaky', 'recovered'];
const TERM = new RegExp(facts.term, 'g');

const known = (key, name) => Object.keys(facts.aliases[key]).find(
  each => (name.match(/[a-z]+/g) || []).some(word => new RegExp(`^(${facts.aliases[key][each]})$`).test(word)));

function bound(key, text) {
  const [units, example] = facts.figures[key], [, sign, number, unit] = text.match(`^(?:${facts.bound})$`) || [];
  const limit = Number((number?.replace(',', '.') * units[unit]).toFixed(9));
  if (Number.isNaN(limit) || ('%' in units && limit > 1)) {
    throw new RangeError(`${key}:${text} is not a comparison: write it as in ${key}:${example}`);
  }
  const index = Object.keys(facts.figures).indexOf(key);
  return ({ [index]: value }) => value !== null && (value === limit ? !/^[<>]$/.test(sign) : sign[0] === (value < limit ? '<' : '>'));
}

function parse(text) {
  const terms = [];
  for (const [, not, written = '', quoted, bare] of text.toLowerCase().matchAll(TERM)) {
    if (written in facts.figures) {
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

function matcher(terms) {
  const holds = (chosen, test) => chosen.every(({ key, values, not }) => values.some(value => test(key, value)) !== not);
  const ofRuns = terms.filter(term => RUN_KEYS.includes(term.key));
  const ofPlaces = terms.filter(term => /^(browser|os|project|env\..*)$/.test(term.key));
  const ofTests = terms.filter(term => !ofRuns.includes(term) && !ofPlaces.includes(term));
  const places = facts.environments.map(place => holds(ofPlaces, (key, value) => placeFits(place, key, value)));
  const runs = facts.runs.reduce((bits, run, index) => (
    holds(ofRuns, (key, value) => fits(run[key], key === 'commit' ? `${value}*` : value)) ? bits | 1n << BigInt(index) : bits), 0n);
  return ([name, ids, owner, file, tag, words, verdicts, badRuns, figures, incidents]) => {
    const there = Object.keys(verdicts).filter(place => places[place]).map(place => verdicts[place]);
    if ((ofPlaces.length && !there.length) || (ofRuns.length && !(BigInt(`0x${badRuns}`) & runs))) return false;
    const troubles = there.filter(verdict => TROUBLED.includes(verdict));
    const is = [...words.split(' '), ...troubles.length ? troubles : [there.includes('stable') ? 'stable' : 'skipped']];
    return holds(ofTests, (key, value) => {
      if (key in facts.figures) return value(figures);
      if (key === 'incident') return incidents.includes(facts.incidents.indexOf(value));
      if (!TEXT_KEYS.includes(key)) return is.includes(value);
      return key ? { id: ids, owner, file, tag }[key].includes(value) : name.includes(value) || ids.split(' ').includes(value);
    });
  };
}

const filter = document.getElementById('filter');
if (filter) {
  const rows = all('.tests tbody tr'), status = filter.nextElementSibling;
  filter.parentElement.hidden = false;
  filter.oninput = () => {
    let terms;
    try {
      terms = parse(filter.value);
    } catch (error) {
      status.value = error.message;
      return;
    }
    const matches = matcher(terms);
    rows.forEach((row, index) => { row.hidden = !matches(facts.tests[index]); });
    const shown = rows.filter(row => !row.hidden).length;
    const inRuns = terms.some(term => RUN_KEYS.includes(term.key)) ? ' failed or flaked in those runs' : '';
    status.value = terms.length ? `${shown} of ${rows.length} tests${inRuns}` : '';
    for (const group of all('#tests .group')) {
      group.hidden = !group.querySelector('tbody tr:not([hidden])');
      group.open = terms.length > 0;
      shorten(group.querySelector('tbody'));
    }
  };
}
