// tape's TAP is often piped into a formatter, so the log may not have it.
const { quietly, record, restoreEnvironment } = require('./report.cjs');

/** The first harness of the process. Any later harness belongs to a test. */
let outermost;
const titlesOf = new WeakMap();
const statusReaders = new WeakMap();

const watchTest = quietly((test) => {
  const titles = titlesOf.get(test) ?? [test.name];
  let status = test._skip || test._todo ? 'skipped' : 'passed';
  let started = false;
  test.on('prerun', () => {
    started = true;
  });
  const children = [];
  test.on('test', (child) => {
    children.push(child);
    titlesOf.set(child, [...titles, child.name]);
  });
  let asserts = false;
  test.on('result', (assertion) => {
    asserts = asserts || assertion.ok !== undefined;
    if (assertion.ok === false && !assertion.todo && !assertion.skip) status = 'failed';
  });
  const readStatus = () => {
    if (!started) return undefined;
    if (status === 'skipped') return status;
    // A test that only groups other tests has not passed if one of them failed.
    const groupFailed = !asserts && children.some((child) => statusReaders.get(child)?.() === 'failed');
    return test.ended && !groupFailed ? status : 'failed';
  };
  statusReaders.set(test, readStatus);
  // An assertion can still fail after its test has ended.
  return () => started && record(undefined, titles, readStatus());
});

module.exports = (request, Results, parent) => {
  if (request !== './lib/results' || !parent.filename.endsWith('/tape/index.js')) return;
  restoreEnvironment();
  const finishers = [];
  process.on('exit', () => {
    for (const finish of finishers) finish?.();
  });
  const { _watch: watch } = Results.prototype;
  if (!watch) return;
  Results.prototype._watch = function (test) {
    outermost = outermost ?? this;
    if (this === outermost) finishers.push(watchTest(test));
    return watch.call(this, test);
  };
};
