// The adapter for Vitest 3.1 and later: a plugin that adds a reporter.
//
// Vitest decides its exit code, and whether to check coverage, from the states of its tasks. A
// quarantined failure has the state of a pass then, and its own state while reporters print.
const path = require('path');
const { Log, Quarantine, UNLOADED, messageOf } = require('../adapter.cjs');

const SETUP = path.join(__dirname, 'setup.mjs').replace(/\\/g, '/');
const NODE_POOLS = ['forks', 'threads', 'vmForks', 'vmThreads'];
const STATUSES = { pass: 'passed', fail: 'failed' };

const withChildren = task => [task, ...(task.tasks ?? []).flatMap(withChildren)];
const hasFailed = task => task.result?.state === 'fail';

class FlaketuiReporter {
  constructor(vitest) {
    this.vitest = vitest;
    this.log = new Log('vitest', vitest.config.root);
    this.quarantine = new Quarantine('vitest');
    this.excused = new Set();
    this.counted = new Set();
    this.bail = 0;

    const report = vitest.report.bind(vitest);
    vitest.report = async (event, ...args) => {
      const prints = event === 'onTestRunEnd' || event === 'onFinished';
      if (prints) this.setExcusedTo('fail');
      await report(event, ...args);
      if (prints) this.setExcusedTo('pass');
    };
  }

  setExcusedTo(state) {
    for (const result of this.excused) result.state = state;
  }

  prepare(project) {
    const { config } = project;
    // Workers count a failure towards `bail` before a reporter sees it, so the reporter counts instead.
    if (this.quarantine.rules.length && config.bail) [this.bail, config.bail] = [config.bail, 0];
    if (NODE_POOLS.includes(config.pool) && !config.browser?.enabled) {
      config.setupFiles.unshift(SETUP);
      project.provide('flaketui', { log: this.log.file, root: this.log.root, hasProjects: this.hasProjects });
    }
  }

  get hasProjects() {
    return this.vitest.projects.length > 1;
  }

  describe(task) {
    const titles = [];
    for (let each = task; each && each !== task.file; each = each.suite) titles.unshift(each.name);
    const source = task.file.filepath;
    return { source, file: this.log.relative(source), titles, title: titles.filter(Boolean).join(' > ') };
  }

  onTestCaseResult({ id }) {
    const task = this.vitest.state.idMap.get(id);
    if (!this.bail || !hasFailed(task) || this.quarantine.covers(this.describe(task))) return;
    if (this.counted.add(id).size === this.bail) this.vitest.cancelCurrentRun('test-failure');
  }

  onTestModuleEnd({ id }) {
    if (this.vitest.config.mergeReports) return;
    const file = this.vitest.state.idMap.get(id);
    const project = (this.hasProjects && file.projectName) || undefined;
    const tasks = withChildren(file);
    for (const task of tasks.filter(each => each.type === 'test' && each.result?.state !== 'run')) {
      this.log.result(this.describe(task), { key: task.id, project, ...fieldsOf(task) });
    }
    const errors = tasks.filter(each => each.type !== 'test').flatMap(each => each.result?.errors ?? []);
    if (errors.length) {
      const message = errors.map(messageOf).join('\n\n');
      this.log.result({ ...this.describe(file), title: UNLOADED }, { status: 'failed', project, message });
    }
  }

  // It comes after the other reporters have printed the files that this update ends.
  onTaskUpdate(packs) {
    for (const [id] of this.quarantine.rules.length ? packs : []) {
      const task = this.vitest.state.idMap.get(id);
      if (task && task === task.file && hasFailed(task)) this.excuse(task);
    }
  }

  // A block is excused if it has no error of its own, and failed only through excused tests.
  excuse(task) {
    if (!hasFailed(task)) return;
    if (task.type === 'test') {
      if (!this.quarantine.covers(this.describe(task))) return;
      this.quarantine.noteExcused(this.describe(task));
    } else {
      task.tasks.forEach(each => this.excuse(each));
      const explained = task.tasks.some(each => this.excused.has(each.result));
      if (!explained || task.result.errors?.length || task.tasks.some(hasFailed)) return;
    }
    this.excused.add(task.result);
    task.result.state = 'pass';
  }

  // Unless the run was cancelled, a test that has not ended by now took its worker down with it.
  onTestRunEnd(_, errors, reason) {
    this.log.write({ end: reason === 'interrupted', runnerError: errors.map(messageOf).join('\n\n') || undefined });
  }
}

// Vitest keeps the errors of all attempts in one list.
function fieldsOf({ result = {}, mode, location }) {
  const status = STATUSES[result.state] ?? 'skipped';
  const errors = (result.errors ?? []).map(messageOf);
  const retries = status === 'skipped' ? 0 : result.retryCount ?? 0;
  const each = Math.ceil(errors.length / (retries + (status === 'failed' ? 1 : 0)));
  const attempt = number => errors.slice(number * each, (number + 1) * each).join('\n\n');
  return {
    status,
    rawStatus: mode === 'todo' ? 'todo' : undefined,
    duration: result.duration,
    start: result.startTime,
    line: location?.line,
    message: status === 'failed' ? attempt(retries) || errors.at(-1) : undefined,
    earlier: Array.from({ length: retries }, (_, number) => attempt(number)),
  };
}

const reporters = new WeakMap();

module.exports = {
  name: 'flaketui',
  // In an environment such as jsdom, Vite serves only the files on this list.
  configResolved: ({ server }) => void server.fs.allow.push(SETUP),
  configureVitest({ vitest, project }) {
    if (!reporters.has(vitest.config)) {
      reporters.set(vitest.config, new FlaketuiReporter(vitest));
      vitest.config.reporters.push(reporters.get(vitest.config));
    }
    reporters.get(vitest.config).prepare(project);
  },
};
