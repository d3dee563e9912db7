// The log through which a hunt's trials answer. javascript.py describes its lines.
const { openSync, readFileSync, writeSync } = require('fs');

const { parse, stringify } = JSON;
const open = new Map();

// It writes through a descriptor, since tests may mock the functions that take a path.
function logTo(file) {
  if (!open.has(file)) open.set(file, openSync(file, 'a'));
  return line => writeSync(open.get(file), `${stringify(line)}\n`);
}

// The lines of the trial that began last.
function latestTrial(file) {
  const text = readFileSync(file, 'utf8');
  const lines = text.slice(Math.max(text.lastIndexOf('{"began":'), 0)).split('\n');
  return lines.slice(0, -1).map(line => parse(line));
}

module.exports = { latestTrial, logTo };
