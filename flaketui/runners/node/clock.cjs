// Moves the clock of a Node.js process, a sandbox or a page, and the times of files with it.
const fs = require('fs');
const Module = require('module');

// It also runs in pages, so it uses nothing from outside itself. The clock stands still at `start`
// for `hold` readings, so that midnight can fall between any two. A reading counts if the project's
// own code is among its nearest `callers`. The result can be changed to move the clock again.
function moveClock({ start, hold, offset, callers = 1 }, realm = globalThis) {
  const Real = realm.Date;
  const realNow = Real.now.bind(Real);
  const state = { start, hold, offset, realNow };
  const read = () => {
    if (!state.hold) return realNow() + state.offset;
    const frames = new Error().stack.split('\n').slice(3, 3 + callers);
    if (!frames.length || frames.some(frame => !/node_modules|node:|\(<anonymous>\)/.test(frame))) {
      state.hold--;
      state.offset = state.start + 2 - realNow();
    }
    return state.start;
  };
  Real.now = () => read();
  realm.Date = Real.prototype.constructor = new Proxy(Real, {
    construct: (target, args, kind) => Reflect.construct(target, args.length ? args : [read()], kind),
    apply: () => new Real(read()).toString(),
  });
  return state;
}

// Otherwise every file would look months old, and clean-up code would delete it.
function moveFileTimes(clock) {
  const moved = stats => {
    for (const name of stats ? ['atime', 'mtime', 'ctime', 'birthtime'] : []) {
      const date = new Date(Number(stats[`${name}Ms`]) + clock.offset);
      const isBig = typeof stats[`${name}Ms`] === 'bigint';
      stats[`${name}Ms`] += isBig ? BigInt(Math.round(clock.offset)) : clock.offset;
      if (isBig) stats[`${name}Ns`] += BigInt(Math.round(clock.offset)) * 1000000n;
      stats[name] = date;
    }
    return stats;
  };
  const realSeconds = time => (time instanceof Date ? time / 1000 : Number(time)) - clock.offset / 1000;
  const wrap = (owner, name, call) => {
    const real = owner[name];
    if (real) owner[name] = Object.assign((...args) => call(real, ...args), real);
  };
  for (const name of ['stat', 'lstat', 'fstat']) {
    wrap(fs, `${name}Sync`, (real, ...args) => moved(real(...args)));
    wrap(fs.promises, name, (real, ...args) => real(...args).then(moved));
    wrap(fs, name, (real, ...args) => {
      const done = args.pop();
      return real(...args, (error, stats) => done(error, moved(stats)));
    });
  }
  const setTimes = (real, file, accessed, modified, ...rest) => real(file, realSeconds(accessed), realSeconds(modified), ...rest);
  for (const name of ['utimes', 'lutimes', 'futimes']) {
    wrap(fs, `${name}Sync`, setTimes);
    wrap(fs, name, setTimes);
    wrap(fs.promises, name, setTimes);
  }
  Module.syncBuiltinESMExports();
}

const CLOCK = Symbol.for('flaketui.clock');

// The clock of a realm that runs many trials. It shows the real time until it is set.
function clockOf(realm) {
  if (!Object.hasOwn(realm, CLOCK)) {
    // Date libraries put a few frames of their own between the project and the clock.
    Object.defineProperty(realm, CLOCK, { value: moveClock({ hold: 0, offset: 0, callers: 6 }, realm) });
    if (realm === globalThis) moveFileTimes(realm[CLOCK]);
  }
  return realm[CLOCK];
}

module.exports = { clockOf, moveClock, moveFileTimes };
