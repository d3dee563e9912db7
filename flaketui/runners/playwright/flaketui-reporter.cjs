// Playwright reporter for flaketui, written by `flaketui init playwright`. It has no dependencies.
//
// Each attempt is appended to a file in flaketui-results/ as it ends, so a killed run keeps its
// finished tests. That file holds no error text, which could show a secret. At the end the whole log
// is imported, and the file is deleted. It stays if the import fails or flaketui is not installed.
// Options: { db, outputDir, command }. FLAKETUI_RUN_ID joins shards and reruns into one run.
const { spawnSync } = require('child_process');
const fs = require('fs');
const os = require('os');
const path = require('path');

// The only variables that are recorded.
const CI_VARIABLES = ["NAMES"];
const SOURCE_FILE = /\.([cm]?[jt]sx?|vue|svelte)$/;
const OUTPUT_END = 100000;
const TEXT_LEFT_OUT = 'the text was left out of the log, since it had not been redacted';
const SECRETS = Object.entries(process.env)
  .filter(([name, value]) => /token|secret|passw|key$/i.test(name) && /^[^"\\]{8,}$/.test(value))
  .map(([, value]) => value);
// The copy that `flaketui run` adds to the config's reporters. It alone applies the quarantine.
const IS_INJECTED = process.env.PW_TEST_REPORTER === __filename;
const HOST = os.hostname().replace(/\W/g, '_');

function gitFacts(cwd) {
  const git = (...args) => {
    const done = spawnSync('git', ['--no-optional-locks', ...args], { cwd, encoding: 'utf8', timeout: 30000 });
    return done.status === 0 ? done.stdout : null;
  };
  const head = git('log', '-1', '--no-show-signature', '--format=%H%n%an%n%s');
  if (!head) return {};
  const [commit, author, subject] = head.split('\n');
  const status = git('status', '--porcelain', '-z', '--untracked-files=all');
  const changed = entry => !entry.startsWith('??') || (SOURCE_FILE.test(entry) && !/report|node_modules/.test(entry));
  const dirty = status === null || status.split('\0').filter(Boolean).some(changed);
  return { commit, author, subject, dirty, branch: git('symbolic-ref', '--short', '-q', 'HEAD')?.trim() };
}

// flaketui stores it only if the project keeps output.
function outputOf(result) {
  const text = [...result.stdout, ...result.stderr].join('');
  if (text.length <= 2 * OUTPUT_END) return text;
  // Cutting at line ends never parts a secret from the name that gives it away.
  const head = text.slice(0, OUTPUT_END).split('\n').slice(0, -1);
  const tail = text.slice(-OUTPUT_END).split('\n').slice(1);
  return [...head, '[… cut …]', ...tail].join('\n');
}

function isRunning(pid) {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return error.code === 'EPERM';
  }
}

// Only flaketui can redact, so a log that may end up among CI's artifacts holds no free text.
function withoutText(line) {
  const kindOf = error => ({ message: `${error.message?.match(/^\w*Error\b/)?.[0] ?? 'Error'}: ${TEXT_LEFT_OUT}` });
  const { errors, runnerError } = line;
  const text = JSON.stringify({ ...line, output: undefined, errors: errors?.map(kindOf), runnerError: runnerError && kindOf(runnerError) });
  return SECRETS.reduce((rest, secret) => rest.replaceAll(secret, '[redacted]'), text);
}

// A crashed worker or a failed afterAll is reported as the failure of whichever test came last.
function failedForOthers(result) {
  const inAfterAll = (step, inside) =>
    (inside && step.error) || step.steps.some(each => inAfterAll(each, inside || /^afterAll|^Worker Cleanup/.test(each.title)));
  return result.steps.some(step => inAfterAll(step, step.title === 'Worker Cleanup')) ||
    result.errors.some(error => /worker process exited unexpectedly/i.test(error.message));
}

// Playwright asks `suite.allTests().some(test => !test.ok())` to decide its exit code, and whether to
// run the projects that depend on another. An excused test is left out of that question, and stays a
// failure in the output and in other reports.
function leaveOutOfVerdict(suite, isExcused) {
  const allTests = suite.allTests.bind(suite);
  suite.allTests = () => {
    const tests = allTests();
    const some = question => Array.prototype.some.call(tests, test => question(test) && !isExcused(test));
    return Object.defineProperty(tests, 'some', { value: some });
  };
}

function fileSuiteOf(test) {
  let suite = test.parent;
  while (suite.parent.parent.parent) suite = suite.parent;
  return suite;
}

class FlaketuiReporter {
  constructor(options = {}) {
    this.options = options;
    this.start = Date.now();
    this.lines = [];
    this.written = 0;
    if (IS_INJECTED) globalThis.flaketuiReporter = this;
  }

  printsToStdio() {
    return false;
  }

  // An error thrown by a reporter would fail the suite.
  safely(work) {
    try {
      work();
    } catch (error) {
      if (!this.warned) console.error(`flaketui reporter: ${error.message}`);
      this.warned = true;
    }
  }

  write(line) {
    this.lines.push({ ...line, at: Date.now() });
    if (!this.file) return;
    const text = this.lines.slice(this.written).map(each => `${this.managed ? JSON.stringify(each) : withoutText(each)}\n`);
    fs.mkdirSync(this.folder, { recursive: true });
    fs.appendFileSync(this.file, (this.written ? '' : this.header) + text.join(''));
    this.written = this.lines.length;
  }

  onBegin(config, suite) {
    this.safely(() => {
      // `flaketui run` adds this reporter, and the config may list it as well.
      if ((globalThis.flaketuiReporter ?? this) !== this && process.env.FLAKETUI_RESULTS) return;
      this.managed = process.env.FLAKETUI_RESULTS;
      this.config = config;
      this.home = config.configFile ? path.dirname(config.configFile) : process.cwd();
      this.folder = path.resolve(this.home, this.managed || this.options.outputDir || 'flaketui-results');
      const random = Math.random().toString(36).slice(2, 8);
      this.header = JSON.stringify({
        flaketuiReporter: 1,
        start: this.start,
        runId: process.env.FLAKETUI_RUN_ID,
        os: process.platform,
        host: os.hostname(),
        git: gitFacts(this.home),
        variables: Object.fromEntries(CI_VARIABLES.map(name => [name, process.env[name]])),
        config: { rootDir: config.rootDir, configFile: config.configFile, workers: config.workers, shard: config.shard },
      }) + '\n';
      this.file = path.join(this.folder, `${this.start}-${random}-${HOST}-${process.pid}.jsonl`);
      if (IS_INJECTED) this.applyQuarantine(suite);
    });
  }

  applyQuarantine(root) {
    const { Quarantine } = require('../adapter.cjs');
    this.quarantine = new Quarantine('playwright');
    // A test may start Playwright itself, and that run is not ours to record.
    delete process.env.PW_TEST_REPORTER;
    delete process.env.FLAKETUI_RESULTS;
    for (const suite of this.quarantine.rules.length ? [root, ...root.suites] : []) {
      leaveOutOfVerdict(suite, test => this.excuse(test));
    }
  }

  isListed(test) {
    return this.quarantine?.covers(this.describe(test)) && !test.results.some(failedForOthers);
  }

  // After a failure in a serial group or in a beforeAll, the tests that follow have not had their turn.
  excuse(test) {
    const didNotRun = other => other.outcome() === 'skipped' && other.expectedStatus !== 'skipped';
    if (!this.isListed(test) || fileSuiteOf(test).allTests().some(didNotRun)) return false;
    this.quarantine.noteExcused(this.describe(test));
    return true;
  }

  describe(test) {
    const [, , file, ...parts] = test.titlePath();
    const titles = parts.filter(Boolean);
    return { source: path.resolve(this.config.rootDir, file), file: file.replace(/\\/g, '/'), titles, title: titles.join(' › ') };
  }

  facts(test) {
    const { file, titles } = this.describe(test);
    const use = test.parent.project()?.use || {};
    return {
      file,
      titles,
      location: { file: path.relative(this.config.rootDir, test.location.file), line: test.location.line },
      tags: test.tags || [],
      project: test.titlePath()[1],
      browser: use.browserName || use.defaultBrowserType || 'chromium',
      repeat: test.repeatEachIndex,
      expectedStatus: test.expectedStatus,
    };
  }

  onTestBegin(test) {
    if (this.managed) this.safely(() => this.write({ started: test.id, ...this.facts(test) }));
  }

  onTestEnd(test, result) {
    if (!this.file) return;
    this.safely(() => {
      const failed = result.status !== test.expectedStatus;
      this.write({
        id: test.id,
        ...this.facts(test),
        status: result.status,
        duration: result.duration,
        startTime: +result.startTime,
        workerIndex: result.workerIndex,
        output: failed ? outputOf(result) : undefined,
        errors: result.errors.map(({ message, value, stack, snippet }) => ({ message, value, stack, snippet })),
        attachments: result.attachments.map(({ name, contentType, path }) => ({ name, contentType, path })),
      });
      const counts = test.outcome() === 'unexpected' && test.results.length > test.retries;
      if (counts && this.config.maxFailures && this.isListed(test)) this.config.maxFailures++;
    });
  }

  onError({ message, value, stack }) {
    this.safely(() => this.write({ runnerError: { message, value, stack } }));
  }

  onEnd() {
    this.safely(() => {
      if (!this.file || !this.lines.length) return;
      this.write({ end: true });
      if (!this.managed) this.importLog();
    });
  }

  importLog() {
    const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'flaketui-log-'));
    const whole = path.join(folder, path.basename(this.file));
    fs.writeFileSync(whole, this.header + this.lines.map(line => `${JSON.stringify(line)}\n`).join(''));
    if (!this.importFile(whole, '--attachments', this.home)) {
      const kept = path.relative('.', this.folder);
      console.error(`flaketui: the results are kept for \`flaketui import ${kept}\`, and with their errors, unredacted, in ${whole}`);
      return;
    }
    fs.rmdirSync(folder);
    fs.rmSync(this.file, { force: true });
    // What killed runs left. Their traces have been overwritten since, so none are looked for.
    for (const name of fs.readdirSync(this.folder)) {
      const left = name.match(/-(\w+)-(\d+)\.jsonl$/);
      if (left && left[1] === HOST && !isRunning(Number(left[2]))) this.importFile(path.join(this.folder, name));
    }
  }

  importFile(file, ...extra) {
    const db = this.options.db ? ['--db', this.options.db] : [];
    const command = this.options.command || 'flaketui';
    const done = spawnSync(command, ['import', file, ...db, ...extra], { cwd: this.home, encoding: 'utf8', timeout: 300000 });
    if (done.status === 0) fs.rmSync(file, { force: true });
    else if (done.stderr) console.error(done.stderr.trim());
    return done.status === 0;
  }
}

module.exports = FlaketuiReporter;
