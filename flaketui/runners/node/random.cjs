// Seeds Math.random, and notes whether the project draws from it.
const { projectCaller } = require('./stacks.cjs');

const RANDOM = Symbol.for('flaketui.random');
const { imul } = Math;

// Mulberry32. The seed is scrambled first, so that neighbouring seeds give unrelated numbers.
function generator(seed) {
  let state = imul(seed ^ (seed >>> 16), 0x85ebca6b);
  return () => {
    state = (state + 0x6d2b79f5) | 0;
    let mixed = imul(state ^ (state >>> 15), state | 1);
    mixed ^= mixed + imul(mixed ^ (mixed >>> 7), mixed | 61);
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
  };
}

// Libraries keep their own reference to Math.random, so it is replaced once, before they load.
function randomOf(realm) {
  if (Object.hasOwn(realm, RANDOM)) return realm[RANDOM];
  const real = realm.Math.random;
  let next = real;
  let looks = 0;
  const state = {
    reset(seed) {
      next = seed === null ? real : generator(seed);
    },
  };
  realm.Math.random = function random() {
    // Many libraries draw a number as they load, which matters to no test.
    state.drew ||= state.inTest || (looks++ < 200 && Boolean(projectCaller(1)));
    return next();
  };
  Object.defineProperty(realm, RANDOM, { value: state });
  return state;
}

module.exports = { randomOf };
