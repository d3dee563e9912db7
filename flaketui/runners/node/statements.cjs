// Calls back between the statements of test files, through breakpoints that never pause.
const inspector = require('inspector');
const path = require('path');
const { fileURLToPath } = require('url');
const { framesOf } = require('./stacks.cjs');

const HOOK = '__flaketuiStatement';
// The time counts towards the tests' timeouts. After this much, the lines stay unknown.
const MOST_NANOSECONDS = 2_000_000_000n;
const now = process.hrtime.bigint;

// The callback gets a function that gives the place of the statement that has just run.
function watchStatements(realm, files, callback) {
  const session = new inspector.Session();
  let [place, spent] = [() => undefined, 0n];
  const reached = returns => {
    if (spent > MOST_NANOSECONDS) return;
    const [began, error] = [now(), new Error()];
    callback(place);
    // Once a function returns, the statement that called it is running again, if there is one.
    place = () => framesOf(error).filter(({ file }) => files.includes(file))[returns ? 1 : 0];
    spent += now() - began;
  };
  Object.defineProperty(realm, HOOK, { configurable: true, value: reached });
  // A session in the same thread answers at once.
  const ask = (method, parameters) => {
    let answer;
    session.post(method, parameters, (_, result) => (answer = result));
    return answer;
  };
  session.connect();
  session.on('Debugger.scriptParsed', ({ params: { scriptId, url } }) => {
    if (!files.includes(path.normalize(url.startsWith('file:') ? fileURLToPath(url) : url))) return;
    const start = { scriptId, lineNumber: 0, columnNumber: 0 };
    for (const { type, ...location } of ask('Debugger.getPossibleBreakpoints', { start })?.locations ?? []) {
      ask('Debugger.setBreakpoint', { location, condition: `globalThis.${HOOK}?.(${type === 'return'}), false` });
    }
  });
  session.on('Debugger.paused', () => ask('Debugger.resume'));
  ask('Debugger.enable');
  return () => session.disconnect();
}

module.exports = { watchStatements };
