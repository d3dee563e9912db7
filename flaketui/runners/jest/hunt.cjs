// Has Jest carry out the trials of a hunt. Every Node.js process preloads it.
//
// All trials run in Jest's main process, where each run of a file gets a new sandbox and new modules.
const { messageOf, onRequire } = require('../adapter.cjs');
const { claimPlan, list, plan, runTrials, write } = require('../node/batch.cjs');
const { withScopes } = require('../node/scopes.cjs');
const { isProjects } = require('../node/stacks.cjs');
const { Trial, guarded, testsIn } = require('../node/trial.cjs');

const TREE = { childrenOf: node => node.children, skip: test => (test.mode = 'skip') };
const WRAPPED = Symbol('flaketui');

// Is given each new sandbox, before anything has run in it.
let onSandbox = () => {};

const replacing = (module, name, value) => new Proxy({}, { get: (_, key) => (key === name ? value : module[key]) });

function withSettings(jestConfig) {
  return replacing(jestConfig, 'readConfigs', async (...args) => {
    const read = await jestConfig.readConfigs(...args);
    claimPlan();
    const globalConfig = {
      ...read.globalConfig,
      ...(!plan.pattern && { testNamePattern: undefined, randomize: false, shard: undefined }),
      isShuffled: Boolean(read.globalConfig.randomize),
      reporters: plan.shown ? [['default', {}]] : [],
      runInBand: true, maxWorkers: 1, workerIdleMemoryLimit: undefined, forceExit: !plan.shown || read.globalConfig.forceExit,
      watch: false, watchAll: false, bail: 0, collectCoverage: false, updateSnapshot: 'none',
      json: false, outputFile: undefined, testResultsProcessor: undefined, notify: false,
    };
    return { ...read, globalConfig: Object.freeze(globalConfig) };
  });
}

function withSandboxHook(jestRuntime) {
  return replacing(jestRuntime, 'default', class extends jestRuntime.default {
    constructor(config, environment, resolver, transformer, ...rest) {
      super(config, environment, resolver, transformer, ...rest);
      onSandbox(environment, transformer, config);
    }
  });
}

function onEvent(environment, handle) {
  const own = environment.handleTestEvent?.bind(environment);
  // Some events are dispatched synchronously, so this must not turn them into promises.
  environment.handleTestEvent = (event, state) => {
    handle(event, state);
    return own?.(event, state);
  };
}

function withTrials(jestRunner) {
  const runner = jestRunner.default?.prototype;
  if (!runner?.runTests || runner[WRAPPED]) return jestRunner;
  const { runTests } = runner;
  runner[WRAPPED] = true;
  runner.runTests = function (tests, watcher) {
    const { isShuffled, rootDir, testNamePattern } = this._globalConfig;
    const sources = tests.map(test => ({ file: test.path, project: test.context.config.displayName?.name, test }));
    let last;
    this.on('test-file-success', ([, result]) => void (last = { result }));
    this.on('test-file-failure', ([, error]) => void (last = { error }));
    const runFile = async ({ test }, prepare) => {
      [last, onSandbox] = [{}, prepare];
      await runTests.call(this, [test], watcher, { serial: true });
      return last;
    };
    if (plan.list) return list(sources, { root: rootDir, isolated: true, shuffled: isShuffled }, some => collect(some, runFile));
    return runTrials(sources, testNamePattern, async (trial, own) => {
      for (const source of own) await runTrialIn(source, trial, runFile);
    });
  };
  return jestRunner;
}

async function collect(sources, runFile) {
  const loaded = [];
  for (const source of sources) {
    let tests = [];
    const { error } = await runFile(source, environment =>
      onEvent(environment, ({ name }, state) => {
        if (name !== 'run_start') return;
        const found = testsIn(state.rootDescribeBlock, TREE);
        tests = found.map(({ titles }) => ({ titles }));
        state.rootDescribeBlock.children = [];
      }));
    if (error) console.error(`${source.file}: ${messageOf(error)}`);
    loaded.push({ file: source.file, project: source.project, tests, unloaded: Boolean(error) });
  }
  return loaded;
}

async function runTrialIn(source, planned, runFile) {
  let trial;
  const { result, error } = await runFile(source, (environment, transformer, config) => {
    const isTargets = source.file === planned.target;
    const own = { ...planned, twice: isTargets && planned.twice, ignored: [config.cacheDirectory] };
    guarded(own, () => {
      trial = new Trial(own, environment.global, TREE, mocksOf(environment));
      if (isTargets && trial.leaks) exposeScopes(transformer);
      onEvent(environment, (event, state) => guarded(own, () => follow(trial, source.file, event, state)));
    });
  });
  if (source.file !== planned.target) return;
  if (error) return write({ failed: true, message: messageOf(error) });
  // Jest's own wording of the error is the one in the history.
  const isTarget = each => each.status === 'failed' && each.title === trial?.target?.name;
  const message = result?.testResults.findLast(isTarget)?.failureMessages.join('\n\n');
  if (message) write({ message });
}

function follow(trial, file, { name, test, describeBlock }, state) {
  const { realm, plan: { asTyped, twice } } = trial;
  if (name === 'run_start') {
    trial.arrange(file, state.rootDescribeBlock);
    if (asTyped) return;
    realm[Symbol.for('RETRY_TIMES')] = 0;
    state.describeRetryOptions = new WeakMap();
    if (twice && trial.target) trial.target.parent.children.push(trial.target);
  } else if (name === 'run_describe_start') {
    trial.enterBlock(describeBlock);
  } else if (name === 'test_start' && !test.mode?.match(/skip|todo/)) {
    if (trial.ranOnce) forgetFirstRun(test, trial);
    else trial.hookErrors = [...test.errors];
    trial.startTest(test, test.timeout ?? state.testTimeout);
  } else if (name === 'test_done') {
    trial.endTest(test, test.errors.length > 0);
  } else if (name === 'test_skip' || name === 'test_todo') {
    trial.endTest(test, null);
  }
}

function forgetFirstRun(test, { realm, hookErrors }) {
  test.errors = hookErrors;
  // Otherwise it would look for snapshots with the next numbers.
  realm[Symbol.for('$$jest-matchers-object')].state.snapshotState.clear();
}

function mocksOf(environment) {
  const isModern = () => Object.hasOwn(environment.global.setTimeout ?? {}, 'clock');
  return {
    hasFakeTimers: () => isModern() || Boolean(environment.fakeTimers?._fakingTime),
    useRealTimers: () => (isModern() ? environment.fakeTimersModern : environment.fakeTimers).useRealTimers(),
    queued: mock => environment.moduleMocker?._mockConfigRegistry?.get(mock)?.specificMockImpls?.length ?? 0,
  };
}

function exposeScopes(transformer) {
  const { transform, transformAsync } = transformer;
  const exposed = (file, result) => (isProjects(file) ? { ...result, code: withScopes(result.code, file) } : result);
  transformer.transform = (file, ...rest) => exposed(file, transform.call(transformer, file, ...rest));
  transformer.transformAsync = async (file, ...rest) => exposed(file, await transformAsync.call(transformer, file, ...rest));
}

if (plan) {
  onRequire(/^jest-config$/, withSettings);
  onRequire(/^jest-runtime$/, withSandboxHook);
  onRequire(/(^|[\\/])jest-runner([\\/]build[\\/]index\.js)?$/, withTrials);
}
