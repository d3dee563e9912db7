// Makes the private variables of the project's modules and `describe` blocks readable and writable.
const HOOK = '__flaketuiScope';
const NAME = '[A-Za-z_$][\\w$]*';
const WORD = new RegExp(`(?<![\\w$.])${NAME}`, 'g');
const MOST_NAMES = 2000;
const IMPORTED = /^import\s+([^'";]+?)\s+from\s*['"]/gm;
const BLOCK = /^\s*(?:\(0, [\w$.]+\.)?describe\b.*(?:=>|function\s*\w*\(.*\))\s*\{$/gm;

const namesIn = text => text.match(new RegExp(`${NAME}(?!\\s*:|\\s+as\\b|[\\w$])`, 'g')) ?? [];

// A direct `eval` reaches the variables. No line or column moves, so source maps stay true. Every
// word is a candidate, and those that name no variable are passed over later.
function withScopes(code, file) {
  const names = [...new Set(code.match(WORD))].slice(0, MOST_NAMES);
  const access = '(__name, ...__value) => eval(__value.length ? __name + " = __value[0]" : __name)';
  const call = imports => `;globalThis.${HOOK}?.(${JSON.stringify(file)}, ${JSON.stringify(names)}, ${access}, ${imports});`;
  // Vitest renames imports, so these are spelt out where it can see them.
  const imported = [...code.matchAll(IMPORTED)].flatMap(match => namesIn(match[1])).filter(name => name !== 'as');
  const getters = `{${imported.map(name => `${name}: () => ${name}`).join(', ')}}`;
  return `${code.replace(BLOCK, line => line + call('null'))}\n${call(getters)}\n`;
}

module.exports = { HOOK, withScopes };
