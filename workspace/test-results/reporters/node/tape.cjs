// tape's TAP is often piped into a formatter, so the log may not have it.
const { quietly, record, restoreEnvironment } = require('./report.cjs');

/** The first harness of the process. Any later harness belongs to a test. */
let outermost;
const titlesOf = new WeakMap();

const watchTest = quietly((test) => {
  const titles = titlesOf.get(test) ?? [test.name];
  let status = test._skip || test._todo ? 'skipped' : 'passed';
  let started = false;
  test.on('prerun', () => {
    started = true;
  });
  test.on('test', (child) => titlesOf.set(child, [...titles, child.name]));
  test.on('result', (assertion) => {
    if (assertion.ok === false && !assertion.todo && !assertion.skip) status = 'failed';
  });
  // An assertion can still fail after its test has ended.
  return () => started && record(undefined, titles, test.ended || status === 'skipped' ? status : 'failed');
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
