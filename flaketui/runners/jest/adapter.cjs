// The adapter for Jest. Every Node.js process preloads it, and in Jest's it adds itself as a reporter.
//
// Jest decides whether to bail, and its exit code, from its count of failed tests. A quarantined
// failure is taken out of that count, and stays a failure in the output and in other reports.
const { active, Log, Quarantine, UNLOADED, messageOf, onRequire } = require('../adapter.cjs');

let excusedCount = 0;

class FlaketuiReporter {
  constructor(globalConfig) {
    this.log = new Log('jest', globalConfig.rootDir);
    this.quarantine = new Quarantine('jest');
    this.hasProjects = globalConfig.projects?.length > 1;
    this.failedAttempts = new Map();
    this.running = new Map();
    excusedCount = 0;
  }

  describe({ path, context }, { ancestorTitles, title }) {
    const titles = [...ancestorTitles, title];
    const project = (this.hasProjects && context?.config.displayName?.name) || undefined;
    const test = { source: path, file: this.log.relative(path), titles, title: titles.filter(Boolean).join(' ') };
    return { ...test, project, key: JSON.stringify([context?.config.id, path, titles]) };
  }

  write(test, fields) {
    this.log.result(test, { key: test.key, project: test.project, ...fields });
  }

  onTestCaseStart(file, info) {
    if (['skip', 'todo'].includes(info.mode)) return;
    this.running.set(file.path, this.describe(file, info));
    this.write(this.running.get(file.path), {});
  }

  // The file's result replaces this one, unless the process dies first.
  onTestCaseResult(file, result) {
    const test = this.describe(file, result);
    const fields = fieldsOf(result);
    this.running.delete(file.path);
    if (fields.status === 'failed') {
      this.failedAttempts.set(test.key, [...(this.failedAttempts.get(test.key) ?? []), fields.message]);
    }
    this.write(test, fields);
  }

  onTestResult(file, fileResult, totals) {
    const seen = new Set();
    let excused = 0;
    for (const result of fileResult.testResults) {
      const test = this.describe(file, result);
      const retries = Math.max((result.invocations ?? 1) - 1, 0);
      const earlier = Array.from({ length: retries }, (_, at) => this.failedAttempts.get(test.key)?.[at] ?? '');
      // Two tests may share a name, and the second must not replace the first.
      this.write({ ...test, key: seen.has(test.key) ? undefined : test.key }, { ...fieldsOf(result), earlier });
      seen.add(test.key);
      if (result.status === 'failed' && this.quarantine.covers(test)) {
        this.quarantine.noteExcused(test);
        excused++;
      }
    }
    if (fileResult.testExecError) {
      const message = fileResult.failureMessage?.split(`${UNLOADED}`).pop() || messageOf(fileResult.testExecError);
      // If the file's worker died, it did so in the test that has not ended.
      const running = fileResult.testResults.length ? null : this.running.get(file.path);
      this.write(running ?? this.describe(file, { ancestorTitles: [], title: UNLOADED }), { status: 'failed', message });
    }
    totals.numFailedTests -= excused;
    excusedCount += excused;
    // A snapshot that differs fails its test, and Jest counts it a second time.
    if (excused && excused === fileResult.numFailingTests) totals.snapshot.unmatched -= fileResult.snapshot.unmatched;
  }

  onRunComplete(_, totals) {
    this.log.write({ end: true, runnerError: totals.runExecError && messageOf(totals.runExecError) });
  }
}

function fieldsOf(result) {
  return {
    status: ['passed', 'failed'].includes(result.status) ? result.status : 'skipped',
    rawStatus: result.status === 'todo' ? 'todo' : undefined,
    duration: result.duration,
    start: result.startAt ?? result.startedAt,
    line: result.location?.line,
    message: result.failureMessages?.join('\n\n'),
  };
}

function withReporter(jestConfig) {
  const readConfigs = async (...args) => {
    const read = await jestConfig.readConfigs(...args);
    const reporters = [...(read.globalConfig.reporters ?? [['default', {}]]), [__filename, {}]];
    return { ...read, globalConfig: Object.freeze({ ...read.globalConfig, reporters }) };
  };
  return new Proxy({}, { get: (_, name) => (name === 'readConfigs' ? readConfigs : jestConfig[name]) });
}

function withTrueSummary(reporters) {
  const summary = reporters.SummaryReporter?.prototype;
  if (!summary || summary.flaketuiWrapped) return reporters;
  const print = summary.onRunComplete;
  summary.flaketuiWrapped = true;
  summary.onRunComplete = function (contexts, totals) {
    return print.call(this, contexts, { ...totals, numFailedTests: totals.numFailedTests + excusedCount });
  };
  return reporters;
}

if (active) {
  onRequire(/^jest-config$/, withReporter);
  onRequire(/^@jest\/reporters$/, withTrueSummary);
}

module.exports = FlaketuiReporter;
