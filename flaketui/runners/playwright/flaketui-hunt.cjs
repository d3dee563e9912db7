// Has Playwright carry out the trials of a hunt.
//
// The runner loads it as a reporter. Every Node.js process loads it through --require, and there it
// moves the clock and gets at each new browser context.
const fs = require('fs');
const Module = require('module');
const path = require('path');
const { moveClock, moveFileTimes } = require('../node/clock.cjs');

const plan = JSON.parse(fs.readFileSync(process.env.FLAKETUI_PLAN, 'utf8'));
const write = line => fs.appendFileSync(plan.log, JSON.stringify(line) + '\n');
const realTimeout = setTimeout;
const sleep = ms => new Promise(resolve => realTimeout(resolve, ms));

// Ids change from run to run, and a query may hold a secret.
function nameOf(request) {
  const parts = new URL(request.url()).pathname.split('/');
  const masked = parts.map(part => (/^\d+$|^(?=.*\d)[\w-]{16,}$/.test(part) ? '*' : part));
  return `${request.method()} ${masked.join('/')}`;
}

// Workers start at different times, and short tests would miss each other.
let met = false;
async function meetNeighbours() {
  if (met || !plan.workers) return;
  met = true;
  fs.appendFileSync(plan.begun, '.');
  for (let i = 0; i < 500 && fs.statSync(plan.begun).size < plan.workers; i++) await sleep(10);
}

async function prepare(context, clock) {
  context.on('request', request => {
    if (/^http/.test(request.url())) write({ request: nameOf(request), kind: request.resourceType() });
  });
  if (clock) await context.addInitScript(moveClock, { ...clock });
  if (plan.request) {
    await context.route('**/*', async (route, request) => {
      const slow = plan.request === '*' ? !request.isNavigationRequest() : plan.request === nameOf(request);
      if (slow) await sleep(plan.delay);
      await route.fallback().catch(() => {}); // The page may have closed by now.
    });
  }
  await meetNeighbours();
}

const WRAPPED = Symbol('flaketui');
function after(owner, name, then) {
  const original = owner[name];
  if (!original || original[WRAPPED]) return;
  owner[name] = async function (...args) {
    const made = await original.apply(this, args);
    await then(made);
    return made;
  };
  owner[name][WRAPPED] = true;
}

function watchContexts(clock) {
  const load = Module._load;
  Module._load = function (name) {
    const loaded = load.apply(this, arguments);
    if (/playwright/.test(name) && loaded?.chromium?.launch) {
      const kind = Object.getPrototypeOf(loaded.chromium);
      const onContext = context => prepare(context, clock);
      after(kind, 'launchPersistentContext', onContext);
      after(Object.getPrototypeOf(loaded.request), 'newContext', meetNeighbours);
      for (const way of ['launch', 'connect', 'connectOverCDP']) {
        after(kind, way, browser => after(browser, 'newContext', onContext));
      }
    }
    return loaded;
  };
}

if (!globalThis.flaketuiHunt) {
  globalThis.flaketuiHunt = true;
  const isWorker = /playwright.*(process|workerProcessEntry)\.js$/.test(process.argv[1] || '');
  let clock = null;
  if (plan.clock) {
    const start = new Date(plan.clock).getTime();
    clock = moveClock({ start, hold: isWorker ? plan.hold : 0, offset: start - plan.now });
    moveFileTimes(clock);
  }
  if (isWorker) watchContexts(clock);
}

function describe(test) {
  const [, project, file, ...titles] = test.titlePath();
  return { project, file: file.replace(/\\/g, '/'), title: titles.filter(Boolean).join(' › ') };
}

function runsInParallel(test) {
  let suite = test.parent;
  while (suite && (suite._parallelMode || 'none') === 'none') suite = suite.parent;
  return suite?._parallelMode === 'parallel';
}

module.exports = class {
  printsToStdio() {
    return false;
  }

  // Playwright runs files by name. Releases that call this let them be put in another order.
  preprocess({ suite }) {
    if (!plan.order) return;
    const places = new Map(plan.order.map(([file, title], at) => [`${file}\0${title}`, at]));
    const placeOf = entry => {
      if (entry.allTests) return entry.allTests().reduce((last, test) => Math.max(last, placeOf(test)), -1);
      const { file, title } = describe(entry);
      return places.get(`${file}\0${title}`) ?? -1;
    };
    const sort = parent => {
      parent._entries?.sort((one, other) => placeOf(one) - placeOf(other));
      parent.suites.forEach(sort);
    };
    suite.suites.filter(project => project.title === plan.project).forEach(sort);
  }

  onBegin(config, suite) {
    fs.appendFileSync(plan.begun, '');
    if (!plan.list) return;
    write({
      version: config.version,
      workers: config.workers,
      configFile: config.configFile,
      projects: suite.suites.map(each => ({
        name: each.title,
        timeout: each.project().timeout,
        expectTimeout: each._fullProject?.expect?.timeout,
        tests: each.allTests().filter(test => !test.repeatEachIndex).map(test => {
          let top = test.parent;
          while (top.parent !== each) top = top.parent;
          const own = test.location.file === top.location.file;
          return {
            ...describe(test),
            path: path.relative(plan.folder, top.location.file).replace(/\\/g, '/'),
            line: own ? test.location.line : null,
            parallel: runsInParallel(test),
          };
        }),
      })),
    });
  }

  onTestEnd(test, result) {
    if (result.retry) return; // A file may ask for retries, whatever the command says.
    const ran = !['skipped', 'interrupted'].includes(result.status) && test.expectedStatus === 'passed';
    write({
      ...describe(test),
      failed: ran ? result.status !== 'passed' : null,
      seconds: result.duration / 1000,
      message: result.errors
        .flatMap(error => [error.message || error.value, error.snippet])
        .filter(Boolean)
        .join('\n\n')
        .slice(0, 20000),
    });
  }
};
