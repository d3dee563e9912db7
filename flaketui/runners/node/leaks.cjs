// What the earlier tests of a trial left changed, and the lines that changed it.
const { HOOK } = require('./scopes.cjs');
const { Survey, attempt } = require('./state.cjs');
const { watchStatements } = require('./statements.cjs');

class Leaks {
  constructor(realm, mocks, plan) {
    Object.assign(this, { scopes: [], found: new Map(), writers: new Map() });
    this.survey = () => new Survey(realm, mocks, this.scopes);
    Object.defineProperty(realm, HOOK, { configurable: true, value: (...scope) => this.addScope(realm, ...scope) });
    if (plan.locate) this.stopWatching = watchStatements(realm, Object.keys(plan.tests), place => this.afterStatement(place));
  }

  addScope(realm, file, words, access, imports) {
    const moduleOf = () => this.scopes.find(each => each.file === file && each.imports);
    const isOuter = name => {
      const around = imports ? name in realm && [realm[name]] : attempt(() => [moduleOf().access(name)]);
      return Boolean(around) && Object.is(around[0], access(name));
    };
    const scope = { file, words, access, imports, isOuter };
    this.scopes.push(scope);
    // A block's variables have no values yet. A module that a test loads is watched from now on.
    if (imports) [this.span, this.latest].forEach(survey => survey?.scope(scope));
  }

  // From now on changes are leaks, or with `false`, are made for the target and replace any leak.
  blame(isLeak) {
    if (this.span && isLeak === this.isLeak) return;
    this.endSpan();
    this.isLeak = isLeak;
    this.span = this.survey();
    this.latest = isLeak && this.stopWatching ? this.survey() : null;
  }

  endSpan() {
    this.afterStatement(() => undefined);
    for (const change of this.span?.changes() ?? []) {
      if (!this.isLeak) this.found.delete(change.name);
      else if (!this.found.has(change.name)) this.found.set(change.name, change);
    }
    this.span = this.latest = null;
  }

  // `place` gives the file and line of the statement that has just run, if that is known.
  afterStatement(place) {
    const changes = this.latest?.changes() ?? [];
    for (const { name } of changes) this.writers.set(name, place());
    if (changes.length) this.latest = this.survey();
  }

  finish() {
    this.stopWatching?.();
    this.endSpan();
    const leaks = [...this.found.values()].filter(each => attempt(each.isChanged));
    return leaks.map(each => ({ ...each, ...this.writers.get(each.name) }));
  }
}

module.exports = { Leaks };
