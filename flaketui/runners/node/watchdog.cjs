// A thread that ends a test which never yields, since the runner's own timeout cannot fire then.
const { workerData: plan } = require('worker_threads');
const { latestTrial, logTo } = require('./log.cjs');

let watched = null;
let since = 0;

setInterval(() => {
  const last = latestTrial(plan.log).findLast(line => line.started || line.ended || 'failed' in line);
  if (!last?.started) return;
  if (last.started !== watched) [watched, since] = [last.started, performance.now()];
  const limit = Math.max(last.timeout + 2000, plan.timeout * 1000);
  if (performance.now() - since < limit) return;
  logTo(plan.log)({ failed: true, hung: true, seconds: limit / 1000, message: 'The test hung, and its timeout could not stop it.' });
  process.kill(last.pid, 'SIGKILL');
}, 500);
