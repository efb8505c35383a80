// Watches for a test runner to start in this process. No runner accepts an extra reporter from the
// environment without giving up the project's own reporters.
const Module = require('node:module');
const { isMainThread } = require('node:worker_threads');
const { quietly } = require('./report.cjs');

if (isMainThread) {
  const onLoad = [require('./jest.cjs'), require('./mocha.cjs'), require('./tape.cjs')];
  const load = Module._load;
  Module._load = function (request, ...rest) {
    let loaded = load.call(this, request, ...rest);
    for (const hook of onLoad) loaded = quietly(hook)(request, loaded, rest[0]) ?? loaded;
    return loaded;
  };
  require('./node-test.cjs');
  require('./package-scripts.cjs');
  require('./vitest.cjs');
}
