// The adapter for Mocha. Every Node.js process preloads it, and it listens to each of Mocha's runs.
//
// Mocha decides whether to bail, and its exit code, from `runner.failures`. A quarantined failure is
// taken out of that count, and stays a failure in the output and in other reports.
const path = require('path');
const { active, Log, Quarantine, messageOf, onRequire } = require('../adapter.cjs');

let log, quarantine;
let lastKey = 0;
let running = false;

function listen(runner) {
  // A worker of --parallel starts a run for each file.
  log ??= new Log('mocha', process.cwd());
  quarantine ??= new Quarantine('mocha');
  const keys = new WeakMap();
  const ended = new WeakSet();
  const excused = new WeakSet();
  let earlier = [];

  const describe = runnable => {
    const source = runnable.file ?? runnable.parent?.file ?? '';
    return { source, file: path.basename(source), titles: runnable.titlePath(), title: runnable.fullTitle() };
  };
  // Each retry is a copy of the test.
  const keyOf = runnable => {
    const original = runnable.retriedTest?.() || runnable;
    if (!keys.has(original)) keys.set(original, String(++lastKey));
    return keys.get(original);
  };
  const record = (runnable, status, error) => {
    const message = error && messageOf(error);
    log.result(describe(runnable), { key: keyOf(runnable), status, duration: runnable.duration, message, earlier });
    earlier = [];
    ended.add(runnable);
  };

  runner.on('test', test => log.result(describe(test), { key: keyOf(test) }));
  runner.on('retry', (_, error) => earlier.push(messageOf(error)));
  runner.on('pass', test => record(test, 'passed'));
  runner.on('pending', test => record(test, 'skipped'));
  runner.on('fail', (runnable, error) => {
    // Mocha blames an uncaught error on whichever test is running, and may skip all the rest.
    const own = runnable.type === 'test' && !error.uncaught && !ended.has(runnable) && !runnable.isPending();
    const test = runnable.type === 'hook' && runnable.ctx?.currentTest;
    if (test && keys.has(test.retriedTest?.() || test) && !ended.has(test)) record(test, 'skipped');
    record(runnable, 'failed', error);
    if (own && quarantine.covers(describe(runnable))) {
      quarantine.noteExcused(describe(runnable));
      excused.add(runnable);
      runner.failures--;
    }
  });

  // Mocha drops an uncaught error that follows a failure, since the run is red by then anyway.
  const uncaught = runner.uncaught;
  runner.uncaught = function (error) {
    if (excused.has(runner.currentRunnable)) {
      log.write({ runnerError: messageOf(error) });
      runner.failures++;
    }
    return uncaught.apply(this, arguments);
  };
}

function withListener(Runner) {
  const prototype = Runner?.constants?.EVENT_TEST_FAIL && Runner.prototype;
  if (prototype?.runSuite && !prototype.flaketuiWrapped) {
    const run = prototype.run;
    prototype.flaketuiWrapped = true;
    prototype.run = function () {
      // A test that starts Mocha itself is not a part of this run.
      if (running) return run.apply(this, arguments);
      running = true;
      this.once('end', () => (running = false));
      listen(this);
      return run.apply(this, arguments);
    };
  }
  return Runner;
}

if (active) onRequire(/^\.\/runner(\.c?js)?$/, withListener);
