// Runs one trial of a hunt in a worker of Vitest. It extends the project's test runner.
import { createRequire } from 'node:module';
import { normalize } from 'node:path';
import * as vitest from 'vitest';

const require = createRequire(import.meta.url);
const { messageOf } = require('../adapter.cjs');
const { Trial, guarded } = require('../node/trial.cjs');

const { vi } = vitest;
const plan = vitest.inject('flaketuiTrial');
// Vitest 4.1 moved the class, and the name is a variable so that Vite does not look for the old place.
const formerPlace = 'vitest/runners';
const Base = plan.ownRunner
  ? (await import(/* @vite-ignore */ plan.ownRunner)).default
  : vitest.TestRunner ?? (await import(/* @vite-ignore */ formerPlace)).VitestTestRunner;

const TREE = { childrenOf: task => task.tasks, skip: test => (test.mode = 'skip') };
// `getMockImplementation` already gives the next one-time result.
const MOCKS = { hasFakeTimers: () => vi.isFakeTimers(), useRealTimers: () => vi.useRealTimers(), queued: () => 0 };
const TRIAL = Symbol.for('flaketui.trial');

const withChildren = task => [task, ...(task.tasks ?? []).flatMap(withChildren)];
const messageIn = task => task.result?.errors?.map(messageOf).join('\n\n');
const hasFailed = task => ({ pass: false, fail: true })[task.result?.state] ?? null;

// Without isolation, the files of a trial share the worker, and may each have a runner.
const inTrial = step => guarded(plan, () => step((globalThis[TRIAL] ??= new Trial(plan, globalThis, TREE, MOCKS))));

export default class extends Base {
  importFile(file, source) {
    inTrial(trial => source === 'collect' && trial.loading(normalize(file)));
    return super.importFile(file, source);
  }

  onBeforeRunFiles(files) {
    inTrial(trial => files.forEach(file => arrange(trial, file)));
    return super.onBeforeRunFiles?.(files);
  }

  onBeforeRunSuite(suite) {
    if (suite.mode === 'run') inTrial(trial => trial.enterBlock(suite));
    return super.onBeforeRunSuite?.(suite);
  }

  // Vitest clears mocks here if it is set to, which has to come first.
  async onBeforeTryTask(test, options) {
    await super.onBeforeTryTask?.(test, options);
    inTrial(trial => {
      if (plan.twice && options.repeats) {
        trial.endTest(test, hasFailed(test));
        Object.assign(test.result, { state: 'run', errors: undefined });
      }
      trial.startTest(test, test.timeout ?? this.config.testTimeout);
    });
  }

  onAfterRunTask(test) {
    inTrial(trial => trial.endTest(test, hasFailed(test), messageIn(test)));
    return super.onAfterRunTask?.(test);
  }

  onAfterRunFiles(files) {
    const file = files.find(each => normalize(each.filepath) === plan.target);
    inTrial(trial => (file ? trial.hasEnded || trial.write(whyNotRun(trial, file)) : trial.leaving()));
    return super.onAfterRunFiles?.(files);
  }
}

function arrange(trial, file) {
  trial.arrange(normalize(file.filepath), file);
  for (const task of plan.asTyped ? [] : withChildren(file).reverse()) {
    Object.assign(task, { shuffle: false, retry: 0, repeats: plan.twice && task === trial.target ? 1 : 0 });
    // Otherwise its `beforeAll` hooks would run.
    if (task !== file && task.tasks?.every(each => each.mode !== 'run')) task.mode = 'skip';
  }
}

// Vitest skips a test whose file or `beforeAll` hook fails, though the run is red.
function whyNotRun({ target, aroundTarget, startedAt }, file) {
  if (!target) return !file.tasks.length && messageIn(file) ? { failed: true, message: messageIn(file) } : {};
  const message = [...aroundTarget].map(messageIn).find(each => each && !/^\w*Error: Obsolete snapshots/.test(each));
  // One that has started skipped itself.
  return message && !startedAt ? { failed: true, message } : { failed: null };
}
