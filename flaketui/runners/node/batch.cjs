// The part of a hunt that runs in the main process of Jest or Vitest: it lists the tests, or runs
// one trial after another. A `source` is a test file as `{ file, project }`, with an absolute path.
const fs = require('fs');
const path = require('path');
const { Worker } = require('worker_threads');
const { latestTrial, logTo } = require('./log.cjs');

const plan = process.env.FLAKETUI_PLAN ? JSON.parse(fs.readFileSync(process.env.FLAKETUI_PLAN, 'utf8')) : null;
const write = line => logTo(plan.log)(line);

// A runner that a test starts must not carry out the plan too.
function claimPlan() {
  delete process.env.FLAKETUI_PLAN;
  delete process.env.FLAKETUI_RESULTS;
}

// `collect` loads the sources that it is given, and returns their tests as `{ titles, line }`.
async function list(sources, facts, collect) {
  write({ ...facts, files: sources.map(each => each.file) });
  const load = async some => {
    const loaded = some.length ? await collect(some) : [];
    loaded.forEach(each => write({ ...each, root: facts.root }));
    return loaded;
  };
  const { files, words, whole } = plan.list;
  if (files) return load(sources.filter(each => files.includes(each.file)));
  if (sources.length <= whole || !facts.isolated) return load(sources);
  // Loading a large suite takes minutes, so the files that seem to hold the test come first.
  const holdsWords = text => words.every(word => text.toLowerCase().includes(word));
  const likely = sources.filter(({ file }) => holdsWords(`${file} ${fs.readFileSync(file, 'utf8')}`));
  const names = (await load(likely)).flatMap(({ file, tests }) => tests.map(test => `${file} ${test.titles.join(' ')}`));
  if (!names.some(holdsWords)) await load(sources.filter(each => !likely.includes(each)));
}

// `run` is given a trial and its sources, in order. `pattern` is the command's filter on titles.
async function runTrials(sources, pattern, run) {
  const sourceOf = file => {
    const fitting = sources.filter(each => each.file === file);
    return fitting.find(each => each.project === plan.project) ?? fitting[0];
  };
  // A script may start the runner several times, for other files.
  if (!sourceOf(plan.target)) return;
  if (plan.pattern && pattern !== plan.pattern) return write({ ignoredArguments: true });
  const watchdog = plan.timeout ? new Worker(path.join(__dirname, 'watchdog.cjs'), { workerData: plan, env: {}, execArgv: [] }) : null;
  watchdog?.unref();
  fs.appendFileSync(plan.begun, '');
  const began = process.hrtime.bigint();
  for (const trial of plan.trials) {
    const own = Object.keys(trial.tests).map(sourceOf).filter(Boolean);
    write({ began: true });
    await run({ ...trial, log: plan.log, folder: plan.folder, target: plan.target }, trial.asTyped ? sources : own);
    write({ ended: true });
    const failed = latestTrial(plan.log).findLast(line => 'failed' in line)?.failed;
    if (failed === plan.until || Number(process.hrtime.bigint() - began) / 1e9 > plan.seconds) break;
  }
  await watchdog?.terminate();
}

module.exports = { claimPlan, list, plan, runTrials, write };
