// Every Node.js process preloads this. Vitest takes no plugin from its environment, so in Vitest's
// process this has its imports of `vite` go through a wrapper that adds the adapter, or in a hunt
// the plugin that runs the trials.
const Module = require('module');
const { pathToFileURL } = require('url');
const { active } = require('../adapter.cjs');

const adapter = pathToFileURL(require.resolve(process.env.FLAKETUI_PLAN ? './hunt.cjs' : './adapter.cjs')).href;

// In a worker, this has to come before Vitest takes its own reference to Date.
if (process.env.FLAKETUI_MOVES_CLOCK) require('../node/clock.cjs').clockOf(globalThis);

// Older releases of Node.js run hooks in another thread, so this uses nothing from outside itself.
function resolve(specifier, context, next) {
  if (specifier !== 'vite' || !/\/vitest\/dist\//.test(context.parentURL ?? '')) return next(specifier, context);
  const wrap = ({ url }) => {
    const source = `
      import { createServer as original } from ${JSON.stringify(url)};
      import plugin from ${JSON.stringify(adapter)};
      export * from ${JSON.stringify(url)};
      export const createServer = config => original({ ...config, plugins: [...(config.plugins ?? []), plugin] });`;
    return { url: `data:text/javascript,${encodeURIComponent(source)}`, shortCircuit: true };
  };
  const found = next(specifier, context);
  return found.then ? found.then(wrap) : wrap(found);
}

if (active && /[\\/]vitest(\.mjs)?$/.test(process.argv[1] ?? '') && require('worker_threads').isMainThread) {
  const hooks = `const adapter = ${JSON.stringify(adapter)}; export ${resolve}`;
  if (Module.registerHooks) Module.registerHooks({ resolve });
  else Module.register?.(`data:text/javascript,${encodeURIComponent(hooks)}`);
}
