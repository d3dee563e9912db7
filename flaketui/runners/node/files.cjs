// Notes the files and folders that a trial creates, since they outlast its sandbox.
const fs = require('fs');
const Module = require('module');
const path = require('path');
const { fileURLToPath } = require('url');
const { latestTrial, logTo } = require('./log.cjs');
const { isProjects, projectCaller } = require('./stacks.cjs');

const { existsSync, rmSync } = fs;
// Each function, with the position of the argument that names what it creates.
const CREATING = { writeFile: 0, appendFile: 0, open: 0, mkdir: 0, copyFile: 1, cp: 1, rename: 1, symlink: 1, link: 1 };
let current = null;

function note(target) {
  if (typeof target !== 'string' && !(target instanceof URL)) return;
  let made = path.resolve(target instanceof URL ? fileURLToPath(target) : target);
  if (!isProjects(made) || current.ignored?.some(folder => made.startsWith(folder))) return;
  for (; !existsSync(made) && made !== path.dirname(made); made = path.dirname(made)) {
    logTo(current.log)({ made, ...(current.restore && projectCaller()) });
  }
}

function watchFiles(plan) {
  const isWatching = Boolean(current);
  current = plan;
  if (isWatching) return;
  for (const [name, at] of Object.entries(CREATING)) {
    for (const [owner, key] of [[fs, name], [fs, `${name}Sync`], [fs.promises, name]]) {
      const real = owner[key];
      if (!real) continue;
      owner[key] = Object.assign(function (...args) {
        const flags = args[1];
        const onlyReads = name === 'open' && !(typeof flags === 'number' ? flags & fs.constants.O_CREAT : /^[wa]/.test(flags));
        if (!onlyReads) note(args[at]);
        return real.apply(this, args);
      }, real);
    }
  }
  Module.syncBuiltinESMExports();
}

// As leaks. They did not exist before this trial, so they are safe to remove.
function madeEarlier({ log, folder }) {
  const lines = latestTrial(log).filter(line => line.made && existsSync(line.made));
  const outermost = lines.filter(({ made }) => !lines.some(other => other.made === path.dirname(made)));
  return [...new Map(outermost.reverse().map(line => [line.made, line])).values()].map(({ made, file, line }) => ({
    name: made.startsWith(folder + path.sep) ? `./${path.relative(folder, made).replace(/\\/g, '/')}` : made,
    file,
    line,
    change: 'behind',
    restore: () => rmSync(made, { recursive: true, force: true }),
  }));
}

module.exports = { madeEarlier, watchFiles };
