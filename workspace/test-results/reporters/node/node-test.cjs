// node:test sends its events to reporters through an internal TestsStream, with or without `node --test`.
// Every EventEmitter passes through `EventEmitter.init` when it is constructed.
const { ChildProcess } = require('node:child_process');
const EventEmitter = require('node:events');
const { resolve } = require('node:path');
const { isLeftOut, quietly, record, recordLeftOut, restoreEnvironment } = require('./report.cjs');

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

const watched = new WeakSet();

const watch = quietly((emitter) => {
  if (emitter.constructor.name !== 'TestsStream' || watched.has(emitter)) return;
  watched.add(emitter);
  // A child process passes its events to its parent, which records them.
  if (!process.env.NODE_TEST_CONTEXT?.startsWith('child')) listen(emitter);
});

/** `node --test` starts a process for each file. For a file that is left out, that process does nothing. */
const leaveOutFile = quietly((options) => {
  const file = options.args.at(-1);
  if (!options.envPairs.some((pair) => pair.startsWith('NODE_TEST_CONTEXT=child')) || !isLeftOut(file))
    return;
  recordLeftOut(file);
  Object.assign(options, { file: '/bin/sh', args: ['sh', '-c', ':'] });
});

const { spawn } = ChildProcess.prototype;
ChildProcess.prototype.spawn = function (options) {
  leaveOutFile(options);
  return spawn.call(this, options);
};

const { init } = EventEmitter;
EventEmitter.init = function (...args) {
  init.apply(this, args);
  watch(this);
};

// Without isolation, `node --test` constructs the stream before it loads this file.
if (/test-isolation[= ]none/.test([process.env.NODE_OPTIONS, ...process.execArgv].join(' '))) {
  const { emit } = EventEmitter.prototype;
  EventEmitter.prototype.emit = function (...args) {
    watch(this);
    return emit.apply(this, args);
  };
}
