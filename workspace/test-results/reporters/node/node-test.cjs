// node:test sends its events to reporters through an internal TestsStream, with or without `node --test`.
// Every EventEmitter passes through `EventEmitter.init` when it is constructed.
const EventEmitter = require('node:events');
const { resolve } = require('node:path');
const { quietly, record, restoreEnvironment } = require('./report.cjs');

function listen(stream) {
  restoreEnvironment();
  const parents = [];
  const finish = (status) =>
    quietly(({ name, nesting, file, skip, todo, details }) => {
      const titles = [...parents.slice(0, nesting), name];
      // A file that reported no tests, or failed outside its tests, appears as a test named after the file.
      const isFile = nesting === 0 && resolve(name) === resolve(file ?? name) && /\.[cm]?[jt]sx?$/.test(name);
      const isIgnored = [skip, todo].some((reason) => reason !== undefined && reason !== false);
      if (!isFile && details?.type !== 'suite') record(file, titles, isIgnored ? 'skipped' : status);
      else if (status === 'failed' && !isIgnored && details?.error?.failureType !== 'subtestsFailed')
        record(isFile ? resolve(name) : file, isFile ? [] : titles, 'error');
    });
  stream.on('test:start', ({ name, nesting }) => {
    parents[nesting] = name;
  });
  stream.on('test:pass', finish('passed'));
  stream.on('test:fail', finish('failed'));
}

const { init } = EventEmitter;
EventEmitter.init = function (...args) {
  init.apply(this, args);
  // NODE_TEST_CONTEXT marks a process that passes its events to a parent.
  if (this.constructor?.name === 'TestsStream' && !process.env.NODE_TEST_CONTEXT) quietly(listen)(this);
};
