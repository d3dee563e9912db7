// Finds the project's own code in a stack. The runners apply source maps as a stack is read.
const path = require('path');
const { fileURLToPath } = require('url');

const RUNNERS = path.dirname(__dirname);
const FRAME = /^\s*at (?:async )?(?:.*? \()?((?:file:\/\/|\/|[A-Za-z]:).*):(\d+):\d+\)?$/;

// As `{ file, line }`, innermost first, without flaketui's own.
function framesOf(error) {
  return String(error.stack)
    .split('\n')
    .map(text => FRAME.exec(text))
    .filter(Boolean)
    .map(([, file, line]) => ({ file: path.normalize(file.startsWith('file:') ? fileURLToPath(file) : file), line: Number(line) }))
    .filter(({ file }) => !file.startsWith(RUNNERS + path.sep));
}

const isProjects = file => !file.includes(`${path.sep}node_modules${path.sep}`) && !file.startsWith(RUNNERS + path.sep);

// The innermost of the project's frames, among so many callers.
function projectCaller(callers = Infinity) {
  return framesOf(new Error()).slice(0, callers).find(({ file }) => isProjects(file));
}

module.exports = { framesOf, isProjects, projectCaller };
