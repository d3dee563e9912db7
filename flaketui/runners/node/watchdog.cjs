// A thread that ends a test which never yields, since the runner's own timeout cannot fire then.
const { workerData: plan } = require('worker_threads');
const { latestTrial, logTo } = require('./log.cjs');

let watched = null;
let since = 0;

setInterval(() => {
  const last = latestTrial(plan.log).findLast(line => line.started || line.ended || 'failed' in line);
  if (!last?.started) return;
  if (last.started !== watched) [watched, since] = [last.started, performance.now()];
  // A timeout of 0 means that the test has none.
  const limit = Math.max((last.timeout || Infinity) + 2000, plan.patience * 1000);
  if (performance.now() - since < limit) return;
  logTo(plan.log)({ failed: true, seconds: limit / 1000, message: 'The test hung, and its timeout could not stop it.' });
  process.kill(last.pid, 'SIGKILL');
}, 500);
