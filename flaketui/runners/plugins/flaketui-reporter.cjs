// Playwright reporter for flaketui, written by `flaketui init playwright`. It has no dependencies.
//
// Each attempt is appended to a file in flaketui-results/ as it ends, so a killed run keeps its
// finished tests. At the end the file is imported and deleted, or stays if flaketui is not installed.
// Options: { db, outputDir, command }. FLAKETUI_RUN_ID joins shards and reruns into one run.
const { spawnSync } = require('child_process');
const { createHash } = require('crypto');
const fs = require('fs');
const os = require('os');
const path = require('path');

// The only variables that are recorded.
const CI_VARIABLES = ["NAMES"];
const SOURCE_FILE = /\.([cm]?[jt]sx?|vue|svelte)$/;
const OUTPUT_END = 100000;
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

function idOf(test) {
  const [, , file, ...titles] = test.titlePath();
  const parts = [file.replace(/\\/g, '/'), titles.filter(Boolean).join(' › ')];
  const text = parts.map(part => part.replace(/[\n\t]/g, ' ').trim()).join('\0');
  return createHash('sha256').update(text.normalize('NFC')).digest('hex').slice(0, 12);
}

// A crashed worker or a failed afterAll is reported as the failure of whichever test came last.
function failedForOthers(result) {
  const inAfterAll = (step, inside) =>
    (inside && step.error) || step.steps.some(each => inAfterAll(each, inside || /^afterAll|^Worker Cleanup/.test(each.title)));
  return result.steps.some(step => inAfterAll(step, step.title === 'Worker Cleanup')) ||
    result.errors.some(error => /worker process exited unexpectedly/i.test(error.message));
}

class FlaketuiReporter {
  constructor(options = {}) {
    this.options = options;
    this.start = Date.now();
    this.waiting = [];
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
    this.waiting.push(JSON.stringify({ ...line, at: Date.now() }) + '\n');
    if (!this.file) return;
    fs.mkdirSync(this.folder, { recursive: true });
    fs.appendFileSync(this.file, (this.begun ? '' : this.header) + this.waiting.splice(0).join(''));
    this.begun = true;
  }

  onBegin(config, suite) {
    this.safely(() => {
      // `flaketui run` adds this reporter, and the config may list it as well.
      if (globalThis.flaketuiReporter && process.env.FLAKETUI_RESULTS) return;
      globalThis.flaketuiReporter = this;
      // A test may start Playwright itself, and that run is not ours to record.
      if (process.env.PW_TEST_REPORTER?.endsWith(path.basename(__filename))) delete process.env.PW_TEST_REPORTER;
      this.managed = process.env.FLAKETUI_RESULTS;
      if (process.env.FLAKETUI_EXCUSED) this.prepareToExcuse(config, suite);
      this.home = config.configFile ? path.dirname(config.configFile) : process.cwd();
      this.rootDir = config.rootDir;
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
    });
  }

  prepareToExcuse(config, suite) {
    this.excused = new Set(JSON.parse(fs.readFileSync(process.env.FLAKETUI_EXCUSED, 'utf8')));
    this.suite = suite;
    this.failsOnFlaky = config.failOnFlakyTests || process.argv.includes('--fail-on-flaky-tests');
    // Another reporter may fail the run, for coverage say, and its verdict would not show
    // behind that of the failed tests.
    for (const [file] of this.excused.size ? config.reporter : []) {
      const loaded = path.isAbsolute(file) && !/flaketui-reporter/.test(file) && require.cache[file]?.exports;
      const prototype = loaded && (loaded.default || loaded).prototype;
      const { onEnd } = prototype || {};
      const self = this;
      if (!onEnd) continue;
      prototype.onEnd = async function (result) {
        const answer = await onEnd.call(this, result);
        self.faulted ||= Boolean(answer?.status) && answer.status !== 'passed';
        return answer;
      };
    }
  }

  // True if quarantined tests alone failed the run, and every other test had its turn.
  isExcused(result) {
    if (!this.excused?.size || this.faulted || result?.status !== 'failed') return false;
    const tests = this.suite.allTests();
    const unrun = test => test.outcome() === 'skipped' && test.expectedStatus !== 'skipped';
    const failed = tests.filter(test => test.outcome() === 'unexpected' || (this.failsOnFlaky && test.outcome() === 'flaky'));
    return failed.length > 0 && !tests.some(unrun) &&
      failed.every(test => this.excused.has(idOf(test)) && !test.results.some(failedForOthers));
  }

  onTestEnd(test, result) {
    this.safely(() => {
      const [, project, file, ...titles] = test.titlePath();
      const use = test.parent.project()?.use || {};
      this.write({
        id: test.id,
        file,
        titles: titles.filter(Boolean),
        location: { file: path.relative(this.rootDir, test.location.file), line: test.location.line },
        tags: test.tags || [],
        project,
        browser: use.browserName || use.defaultBrowserType || 'chromium',
        repeat: test.repeatEachIndex,
        expectedStatus: test.expectedStatus,
        status: result.status,
        duration: result.duration,
        startTime: +result.startTime,
        workerIndex: result.workerIndex,
        output: result.status === test.expectedStatus ? undefined : outputOf(result),
        errors: result.errors.map(({ message, value, stack, snippet }) => ({ message, value, stack, snippet })),
        attachments: result.attachments.map(({ name, contentType, path }) => ({ name, contentType, path })),
      });
    });
  }

  onError({ message, value, stack }) {
    this.faulted = true;
    this.safely(() => this.write({ runnerError: { message, value, stack } }));
  }

  onEnd(result) {
    let excused = false;
    this.safely(() => (excused = this.isExcused(result)));
    this.finish();
    return excused ? { status: 'passed' } : undefined;
  }

  finish() {
    this.safely(() => {
      if (!this.file || !(this.begun || this.waiting.length)) return;
      this.write({ end: true });
      if (this.managed) return;
      if (!this.importFile(this.file, '--attachments', this.home)) {
        console.error(`flaketui: the results are kept for \`flaketui import ${path.relative('.', this.folder)}\``);
        return;
      }
      // What killed runs left. Their traces have been overwritten since, so none are looked for.
      for (const name of fs.readdirSync(this.folder)) {
        const left = name.match(/-(\w+)-(\d+)\.jsonl$/);
        if (left && left[1] === HOST && !isRunning(Number(left[2]))) this.importFile(path.join(this.folder, name));
      }
    });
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
