// Runs in Vitest's workers, and logs each test as it starts and ends. Workers tell the reporter
// only in batches, so after a crash it alone could not say which test was running.
import { createRequire } from 'node:module';
import { beforeEach, inject } from 'vitest';

// Tests may mock these modules.
const require = createRequire(import.meta.url);
const { appendFileSync } = require('node:fs');
const { relative } = require('node:path');
const { log, root, hasProjects } = inject('flaketui');

beforeEach(({ task, onTestFinished }) => {
  const titles = [];
  for (let each = task; each && each !== task.file; each = each.suite) titles.unshift(each.name);
  const file = relative(root, task.file.filepath).replace(/\\/g, '/');
  const project = (hasProjects && task.file.projectName) || undefined;
  const test = { key: task.id, classname: file, source: file, name: titles.filter(Boolean).join(' > '), project };
  const write = fields => appendFileSync(log, `${JSON.stringify({ ...test, ...fields })}\n`);
  write({});
  onTestFinished(() => {
    const { state, errors } = task.result;
    write({ status: { pass: 'passed', fail: 'failed' }[state] ?? 'skipped', message: errors?.at(-1)?.stack });
  });
});
