// One trial, in the process that runs its tests. The runner's own adapter tells it what happens.
const { clockOf } = require('./clock.cjs');
const { watchFiles, madeEarlier } = require('./files.cjs');
const { Leaks } = require('./leaks.cjs');
const { logTo } = require('./log.cjs');
const { randomOf } = require('./random.cjs');

const now = process.hrtime.bigint;
const { pid } = process;
// Time for a file to load, before the moment at which the clock is held.
const LOADING_MS = 60000;

class Trial {
  // `tree` reads and edits the runner's blocks and tests: `childrenOf`, which is undefined for a
  // test, and `skip`. `mocks` gives its fake timers, as leaks.cjs describes.
  constructor(plan, realm, tree, mocks) {
    Object.assign(this, { plan, realm, tree });
    this.write = logTo(plan.log);
    this.ids = new Map();
    this.aroundTarget = new Set();
    this.random = randomOf(realm);
    this.random.reset(plan.seed);
    this.leaks = plan.restore || plan.twice ? new Leaks(realm, mocks, plan) : null;
    watchFiles(plan);
    if (plan.clock) this.setClock(plan.hold ? -LOADING_MS : 0, 0);
  }

  // Fake timers and file times go by the process's clock, and the tests by that of their sandbox.
  setClock(shift, hold) {
    const start = new Date(this.plan.clock).getTime() + shift;
    for (const clock of [globalThis, this.realm].map(clockOf)) {
      Object.assign(clock, { start, offset: start - clock.realNow() });
    }
    clockOf(this.realm).hold = hold;
  }

  // The set-up files have run, and the test file is next.
  loading(file) {
    this.leaks?.blame(file !== this.plan.target);
  }

  // What the runner does between two files is no leak.
  leaving() {
    this.leaks?.blame(false);
  }

  // Skips the tests that the trial does not name, and sorts the rest. A block is entered only once,
  // as in any real order.
  arrange(file, root) {
    const found = testsIn(root, this.tree);
    const places = new Map();
    for (const wanted of this.plan.tests[file] ?? []) {
      const test = find(wanted, found);
      if (!test) continue;
      places.set(test.node, places.size);
      this.ids.set(test.node, wanted.id);
      if (wanted.isTarget) [this.target, this.aroundTarget] = [test.node, new Set(test.blocks)];
    }
    if (this.plan.asTyped) return;
    const sort = node => {
      const children = this.tree.childrenOf(node);
      if (!children) {
        if (!places.has(node)) this.tree.skip(node);
        return places.get(node) ?? -1;
      }
      const last = new Map(children.map(child => [child, sort(child)]));
      children.sort((one, other) => last.get(one) - last.get(other));
      return last.get(children.at(-1)) ?? -1;
    };
    sort(root);
  }

  // What the hooks around the target set up is meant for it, and is no leak.
  enterBlock(block) {
    if (!this.plan.twice && !this.startedAt) this.leaks?.blame(!this.aroundTarget.has(block));
  }

  // It comes before the test's `beforeEach` hooks.
  startTest(test, timeout) {
    if (!this.ids.has(test)) return;
    if (test !== this.target || (this.plan.twice && !this.ranOnce)) return this.leaks?.blame(true);
    if (this.leaks) this.restore();
    if (this.plan.seed !== null) this.random.reset(this.plan.seed + 0x9e3779b9);
    if (this.plan.hold) this.setClock(0, this.plan.hold);
    this.random.inTest = true;
    this.startedAt = now();
    this.write({ started: String(this.startedAt), timeout, pid });
  }

  restore() {
    const { restore, twice } = this.plan;
    const leaks = [...this.leaks.finish(), ...(restore ? madeEarlier(this.plan) : [])];
    // A real second run would not count the calls that mocks got in the first.
    const isUndone = leak => restore?.includes(leak.name) || (twice && leak.isCallCount);
    if (restore) this.write({ leaks: leaks.map(({ name, file, line, change }) => [name, file ?? null, line ?? null, change]) });
    leaks.filter(isUndone).forEach(leak => leak.restore());
  }

  // `failed` is null if the test was skipped.
  endTest(test, failed, message) {
    if (!this.ids.has(test)) return;
    if (test !== this.target || (this.plan.twice && !this.ranOnce)) {
      this.ranOnce ||= test === this.target;
      return this.write({ other: this.ids.get(test), otherFailed: failed });
    }
    if (this.plan.hold) clockOf(this.realm).hold = 0;
    const seconds = this.startedAt ? Number(now() - this.startedAt) / 1e9 : 0;
    this.write({ failed, seconds, message, draws: this.random.drew });
    this.random.inTest = false;
    this.hasEnded = true;
  }
}

// The runner would report an error of the adapter as a failure of the test.
function guarded(plan, step) {
  try {
    step();
  } catch (error) {
    logTo(plan.log)({ fault: String(error?.stack ?? error) });
  }
}

function testsIn(block, tree, blocks = [], titles = []) {
  return tree.childrenOf(block).flatMap(node => {
    const own = { node, blocks: [...blocks, block], titles: [...titles, node.name] };
    return tree.childrenOf(node) ? testsIn(node, tree, own.blocks, own.titles) : [own];
  });
}

// A title may hold a date or a random value, and then only the test's position identifies it.
function find({ titles, namesakes, position, total }, tests) {
  const named = tests.filter(test => test.titles.join('\0') === titles.join('\0'));
  return named[namesakes] ?? (tests.length === total ? tests[position] : undefined);
}

module.exports = { Trial, guarded, testsIn };
