// A survey of the state that tests share. It can later say what has changed, and put that back.
const path = require('path');
const { types } = require('util');

const DEPTH = 4;
const MOST_OBJECTS = 3000;
const TIMERS = /^(?:(?:set|clear)(?:Timeout|Interval|Immediate)|(?:request|cancel)(?:AnimationFrame|IdleCallback)|Date|performance|queueMicrotask|Intl|process\.(?:nextTick|hrtime))(?:$|\.)/;
const RUNNERS_OWN = /^(?:__(?:vite|flaketui|VITEST|coverage|name$|value$)|(?:expect|jest|vi|vitest|assert|chai|module|exports|require|arguments|this)$)/;
const PATCHABLE = ['Date', 'Object', 'Array', 'String', 'Promise', 'URL', 'Storage', 'Element', 'HTMLElement'];
const MOCK_RECORDS = ['calls', 'results', 'settledResults', 'instances', 'contexts', 'invocationCallOrder'];

const isObject = value => (typeof value === 'object' && value !== null) || typeof value === 'function';
const isMock = value => typeof value === 'function' && attempt(() => value._isMockFunction) === true;
const sameItems = (one, other) => one.length === other.length && one.every((each, at) => Object.is(each, other[at]));
const member = (owner, key) => (!owner ? key : /^[A-Za-z_$][\w$]*$/.test(key) ? `${owner}.${key}` : `${owner}[${JSON.stringify(key)}]`);

function attempt(read) {
  try {
    return read();
  } catch {
    return undefined;
  }
}

// Compilers turn `import axios` into `_axios.default`, `axios_1.default` or `__vi_import_0__.default`.
const asInSource = name => name.replace(/^__vi_import_\d+__\./, '').replace(/^_?(\w+?)(?:_1)?\.default\b/, '$1');

class Survey {
  // `mocks` has `hasFakeTimers`, `useRealTimers`, and `queued`: how many one-time results a mock holds.
  constructor(realm, mocks, scopes) {
    Object.assign(this, { mocks, checks: [], seen: new Set([realm, realm.process, realm.document]), owners: new Map() });
    this.hadFakeTimers = mocks.hasFakeTimers();
    this.value('fake timers', mocks.hasFakeTimers, fake => fake || mocks.useRealTimers(), Object.is, { change: this.hadFakeTimers ? 'off' : 'on' });
    this.value('process.cwd()', () => process.cwd(), folder => process.chdir(folder));
    this.object('process.env', realm.process.env, 0);
    this.properties('process', realm.process, 0);
    this.page(realm);
    this.properties('globalThis', realm, 0, true);
    for (const name of ['Math', 'JSON', 'console', 'navigator', 'crypto']) this.object(name, attempt(() => realm[name]), 1);
    for (const name of PATCHABLE.filter(each => realm[each])) {
      this.object(name, realm[name], 1);
      this.object(`${name}.prototype`, realm[name].prototype, 1);
    }
    scopes.forEach(scope => this.scope(scope));
    for (const key of Object.keys(realm).filter(each => !RUNNERS_OWN.test(each))) {
      const value = Object.getOwnPropertyDescriptor(realm, key)?.value;
      if (typeof value === 'object' || isMock(value)) this.object(member('globalThis', key), value, 2);
    }
  }

  // Each is `{ name, change, isChanged, restore }`, where `change` completes "leaves it …".
  changes() {
    const timersChanged = this.mocks.hasFakeTimers() !== this.hadFakeTimers;
    const found = this.checks.flatMap(check => attempt(check) ?? []);
    return found.filter(({ name }) => !(timersChanged && TIMERS.test(name.replace(/^globalThis\./, ''))));
  }

  value(name, read, write, same = Object.is, more = {}) {
    const before = attempt(read);
    const isChanged = () => !same(attempt(read), before);
    // A getter may give a new object each time.
    if (isChanged()) return;
    const change = { name: asInSource(name), change: 'changed', isChanged, restore: () => attempt(() => write(before)), ...more };
    this.checks.push(() => (isChanged() ? [change] : []));
  }

  page(realm) {
    const { document, location, history } = realm;
    if (!document?.body) return;
    for (const part of ['head', 'body']) {
      this.value(`document.${part}`, () => document[part].outerHTML, this.markupRestorer(document[part]));
    }
    this.value('location.href', () => location.href, address => history.replaceState(null, '', address));
    this.value('document.cookie', () => document.cookie, before => {
      for (const each of document.cookie.split('; ')) document.cookie = `${each}; max-age=0`;
      for (const each of before.split('; ').filter(Boolean)) document.cookie = each;
    });
    for (const name of ['localStorage', 'sessionStorage'].filter(each => attempt(() => realm[each]))) {
      const storage = realm[name];
      this.seen.add(storage);
      this.value(name, () => Object.entries(storage).flat(), items => {
        storage.clear();
        for (let at = 0; at < items.length; at += 2) storage.setItem(items[at], items[at + 1]);
      }, sameItems);
    }
  }

  // The nodes that it had are kept, since tests may hold references to them.
  markupRestorer(element) {
    const nodes = [element, ...element.querySelectorAll('*')].map(node => [node, [...node.childNodes], [...node.attributes].map(each => [each.name, each.value])]);
    return () => {
      for (const [node, children, attributes] of nodes) {
        node.replaceChildren(...children);
        node.getAttributeNames().forEach(name => node.removeAttribute(name));
        attributes.forEach(each => node.setAttribute(...each));
      }
    };
  }

  scope(scope) {
    const { file, words, access, imports, isOuter } = scope;
    // A block also sees its module's variables, and a module sees the globals.
    scope.names ??= words.filter(word => !RUNNERS_OWN.test(word) && attempt(() => (access(word), !isOuter(word))));
    for (const name of scope.names) {
      if (!this.owners.has(name)) this.owners.set(name, file);
      const shown = this.owners.get(name) === file ? name : `${path.parse(file).name}.${name}`;
      this.value(shown, () => access(name), value => access(name, value));
      // The members of a compiled import, such as `_api.fetchUser`, are written without it.
      const isImport = /^_[a-z]|_1$/.test(name) && attempt(() => access(name).__esModule && !('default' in access(name)));
      this.object(isImport ? '' : shown, access(name), DEPTH);
    }
    for (const [name, read] of Object.entries(imports ?? {})) {
      if (!RUNNERS_OWN.test(name)) this.object(name, attempt(read), DEPTH - 1);
    }
    this.object(path.parse(file).name, attempt(() => access('module.exports')), DEPTH);
  }

  object(name, value, depth) {
    if (!isObject(value) || this.seen.has(value) || this.seen.size > MOST_OBJECTS) return;
    this.seen.add(value);
    if (isMock(value)) this.mock(name, value);
    else if (types.isMap(value)) {
      this.value(name, () => [...value].flat(), items => {
        value.clear();
        for (let at = 0; at < items.length; at += 2) value.set(items[at], items[at + 1]);
      }, sameItems);
    } else if (types.isSet(value)) {
      this.value(name, () => [...value], items => (value.clear(), items.forEach(each => value.add(each))), sameItems);
    } else if (Array.isArray(value)) {
      this.value(name, () => [...value], items => value.splice(0, Infinity, ...items), sameItems);
      if (depth > 1) value.slice(0, 20).forEach((each, at) => this.object(`${name}[${at}]`, each, depth - 1));
    } else if (types.isDate(value)) this.value(name, () => value.getTime(), time => value.setTime(time));
    else if (types.isRegExp(value)) this.value(`${name}.lastIndex`, () => value.lastIndex, at => (value.lastIndex = at));
    else if (!ArrayBuffer.isView(value)) attempt(() => this.properties(name, value, depth));
  }

  // Getters may have effects, so they are read only where they stand for variables.
  properties(name, object, depth, readsGetters = object.__esModule || object[Symbol.toStringTag] === 'Module') {
    const keys = () => Object.getOwnPropertyNames(object).filter(key => !RUNNERS_OWN.test(key));
    const read = key => {
      const found = Object.getOwnPropertyDescriptor(object, key);
      return found?.get && readsGetters ? attempt(() => object[key]) : found?.get ?? found?.value;
    };
    const before = new Map(keys().map(key => [key, { value: read(key), property: Object.getOwnPropertyDescriptor(object, key) }]));
    const isChanged = key => Object.hasOwn(object, key) !== Boolean(before.get(key)?.property) || !Object.is(read(key), before.get(key)?.value);
    const unsteady = new Set([...before.keys()].filter(isChanged));
    const restore = key => {
      const { value, property } = before.get(key) ?? {};
      if (!property) return Reflect.deleteProperty(object, key);
      Reflect.defineProperty(object, key, property);
      return isChanged(key) && Reflect.set(object, key, value);
    };
    const changeOf = key => (isMock(read(key)) ? 'mocked' : !before.has(key) ? 'set' : Object.hasOwn(object, key) ? 'changed' : 'deleted');
    this.checks.push(() =>
      [...new Set([...before.keys(), ...keys()])]
        .filter(key => !unsteady.has(key) && isChanged(key))
        .map(key => ({ name: asInSource(member(name, key)), change: changeOf(key), isChanged: () => isChanged(key), restore: () => attempt(() => restore(key)) })));
    for (const [key, { value }] of depth ? before : []) {
      if (depth > 1 || isMock(value)) this.object(member(name, key), value, depth - 1);
    }
  }

  mock(name, mock) {
    const records = () => MOCK_RECORDS.map(key => mock.mock[key]?.slice() ?? []);
    const setRecords = saved => MOCK_RECORDS.forEach((key, at) => mock.mock[key]?.splice(0, Infinity, ...saved[at]));
    this.value(`${name}.mock.calls`, records, setRecords, (one, other) => one[0].length === other[0].length, { change: 'uncleared', isCallCount: true });
    this.value(`${name}.mockImplementation`, () => [mock.getMockImplementation(), this.mocks.queued(mock)], ([implementation]) => {
      const kept = records();
      mock.mockReset();
      if (implementation) mock.mockImplementation(implementation);
      setRecords(kept);
    }, sameItems);
  }
}

module.exports = { Survey, attempt };
