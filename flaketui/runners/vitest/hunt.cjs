// Has Vitest 3.1 and later carry out the trials of a hunt. preload.cjs adds it as a plugin.
//
// The trials share Vitest's server and what it has compiled, and each gets new workers.
const path = require('path');
const { messageOf } = require('../adapter.cjs');
const { claimPlan, list, plan, runTrials } = require('../node/batch.cjs');
const { withScopes } = require('../node/scopes.cjs');
const { isProjects } = require('../node/stacks.cjs');
const { testsIn } = require('../node/trial.cjs');

const RUNNER = path.join(__dirname, 'runner.mjs').replace(/\\/g, '/');
const prepared = new WeakSet();
const ownRunners = new Map();

class InGivenOrder {
  shard = specs => specs;
  sort = specs => specs;
}

const isIsolated = ({ config }) => config.poolOptions?.[config.pool]?.isolate ?? config.isolate;

function prepareProject(project) {
  const { config } = project;
  config.bail = 0;
  if (!plan.pattern) config.testNamePattern = undefined;
  if (plan.list) return;
  ownRunners.set(project, config.runner);
  config.runner = RUNNER;
  useOneWorker(config);
}

function useOneWorker(config) {
  Object.assign(config, { maxWorkers: 1, minWorkers: 1, fileParallelism: false });
  // Vitest 3 lets these overrule the above.
  for (const options of Object.values(config.poolOptions ?? {})) {
    Object.assign(options, { maxForks: 1, minForks: 1, maxThreads: 1, minThreads: 1 });
  }
}

function prepare(vitest) {
  const { config } = vitest;
  const facts = { root: config.root, shuffled: Boolean(config.sequence.shuffle) };
  const pattern = config.testNamePattern?.source;
  claimPlan();
  Object.assign(config, { watch: false, bail: 0, shard: undefined, reporters: plan.shown ? [['default', {}]] : [{}] });
  config.coverage.enabled = false;
  config.snapshotOptions.updateSnapshot = 'none';
  config.sequence.sequencer = InGivenOrder;
  if (!plan.pattern) config.testNamePattern = undefined;
  if (!plan.list) useOneWorker(config);
  if (plan.trials?.some(each => each.clock)) process.env.FLAKETUI_MOVES_CLOCK = '1';

  const runFiles = vitest.runFiles.bind(vitest);
  vitest.runFiles = async specs => {
    // Type tests and those in a browser do not run in a worker of Node.js.
    const sources = specs
      .filter(spec => !['typescript', 'browser'].includes(spec.pool))
      .map(spec => ({ file: path.normalize(spec.moduleId), project: spec.project.name || undefined, spec }));
    const isolated = sources.every(({ spec }) => isIsolated(spec.project));
    if (plan.list) await list(sources, { ...facts, isolated }, some => collect(vitest, some));
    else await runTrials(sources, pattern, (trial, own) => runTrial(vitest, runFiles, trial, own.map(each => each.spec)));
    return { testModules: [], unhandledErrors: [] };
  };
}

async function collect(vitest, sources) {
  await vitest.collectTests(sources.map(each => each.spec));
  return sources.map(({ file, project, spec }) => {
    const task = vitest.state.getFiles([spec.moduleId]).find(each => (each.projectName || undefined) === project);
    const errors = task?.result?.errors ?? [];
    errors.forEach(error => console.error(`${file}: ${messageOf(error)}`));
    const tests = task ? testsIn(task, { childrenOf: node => node.tasks }).map(({ titles }) => ({ titles })) : [];
    return { file, project, tests, unloaded: !task || errors.length > 0 };
  });
}

async function runTrial(vitest, runFiles, trial, specs) {
  for (const { project } of specs) project.provide('flaketuiTrial', { ...trial, ownRunner: ownRunners.get(project) });
  // Within one run Vitest sorts files by project and environment.
  const sharesWorker = specs.every(({ project }) => project === specs[0].project && !isIsolated(project));
  for (const group of sharesWorker ? [specs] : specs.map(each => [each])) {
    await runFiles(group, false);
    // Without isolation, a worker would be kept for the next trial.
    if (isIsolated(group[0].project)) continue;
    await vitest.pool?.close?.();
    vitest.pool = undefined;
  }
}

module.exports = {
  name: 'flaketui',
  enforce: 'post',
  // In an environment such as jsdom, Vite serves only the files on this list.
  configResolved: ({ server }) => void server.fs.allow.push(RUNNER),
  configureVitest({ vitest, project }) {
    if (!prepared.has(vitest)) prepare(vitest);
    prepared.add(vitest);
    prepareProject(project);
  },
  transform(code, id) {
    const file = path.normalize(id);
    const isWanted = plan.trials?.some(each => each.restore || each.twice) && /\.[cm]?[jt]sx?$/.test(id) && isProjects(file);
    // A null map says that no code has moved.
    return isWanted ? { code: withScopes(code, file), map: null } : undefined;
  },
};
