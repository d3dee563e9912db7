// What the adapters for Node.js runners share: the log of results, and the quarantine's rules.
// instrumentation.py describes the folder that they write to.
const { createHash, randomBytes } = require('crypto');
const { appendFileSync, existsSync, readFileSync, realpathSync } = require('fs');
const Module = require('module');
const os = require('os');
const path = require('path');

const folder = process.env.FLAKETUI_RESULTS;
const rulesFile = folder && path.join(folder, 'quarantine.json');
// Tests often replace the clock.
const now = Date.now;

// The shim that keeps the adapters loading took itself off the PATH to start this process. An npm
// script that sets NODE_OPTIONS needs it again.
const shims = folder && path.join(folder, '..', 'bin');
if (shims && existsSync(shims) && !(process.env.PATH || '').includes(shims)) {
  process.env.PATH = shims + path.delimiter + process.env.PATH;
}

// Replaces what `require` returns with the callback's result, for requests that match.
function onRequire(pattern, callback) {
  const load = Module._load;
  Module._load = function (request) {
    const loaded = load.apply(this, arguments);
    return pattern.test(request) ? callback(loaded) : loaded;
  };
}

const oneLine = text => text.replace(/\r\n|[\r\n\t]/g, ' ').trim().normalize('NFC');
const idOf = (file, title) => createHash('sha256').update(`${file}\0${title}`).digest('hex').slice(0, 12);

class Quarantine {
  constructor(runner) {
    const rules = JSON.parse(readFileSync(rulesFile, 'utf8'));
    this.rules = rules.filter(rule => !rule.runner || rule.runner === runner);
  }

  // `test` has the absolute `source`, the `file` and `title` that it is stored under, and `titles`:
  // those of the blocks around it, then its own. `Rule` in quarantine_rules.py says what must match.
  covers(test) {
    const title = oneLine(test.title);
    const source = this.rules.length && existsSync(test.source) ? realpathSync(test.source) : test.source;
    return this.rules.some(rule =>
      (!rule.source || path.normalize(rule.source) === source) &&
      (!rule.file || rule.file === test.file) &&
      (!rule.group || rule.group.every((name, at) => name === oneLine(test.titles[at] ?? ''))) &&
      (!rule.title || new RegExp(rule.title).test(title)) &&
      (!rule.id || rule.id === idOf(rule.idFile, title)));
  }

  noteExcused(test) {
    appendFileSync(path.join(folder, 'excused'), `${oneLine(`${test.file} › ${test.title}`)}\n`);
  }
}

// readers/adapter_log.py describes the lines.
class Log {
  constructor(runner, root) {
    this.root = root;
    this.file = path.join(folder, `${runner}-${randomBytes(8).toString('hex')}.jsonl`);
    this.write({ flaketuiAdapter: 1, runner, root, start: now(), os: process.platform, host: os.hostname() });
    delete process.env.FLAKETUI_RESULTS;
  }

  relative(source) {
    return path.relative(this.root, source).replace(/\\/g, '/');
  }

  // With no status, it says that the test has started.
  result(test, fields) {
    this.write({ classname: test.file, name: test.title, source: this.relative(test.source), ...fields });
  }

  // An error thrown here would fail the suite.
  write(line) {
    try {
      appendFileSync(this.file, `${JSON.stringify({ ...line, at: now() })}\n`);
    } catch (error) {
      if (!this.warned) console.error(`flaketui adapter: ${error.message}`);
      this.warned = true;
    }
  }
}

function messageOf(error) {
  const { message, stack } = error ?? {};
  if (!stack) return String(message ?? error);
  return !message || stack.includes(message) ? stack : `${message}\n${stack}`;
}

const UNLOADED = 'Test suite failed to run';

module.exports = { active: Boolean(folder) && existsSync(rulesFile), Log, Quarantine, UNLOADED, messageOf, onRequire };
