const { needsIsolation, quietly, record, restoreEnvironment, selectTests } = require('./report.cjs');

/** The first Mocha instance of the process. Any later instance belongs to a test. */
let outermost;

const watchLoading = quietly((mocha) => {
  if (outermost) return;
  outermost = mocha;
  restoreEnvironment();
  let loading;
  mocha.suite.on('pre-require', (_context, file) => {
    loading = file;
  });
  mocha.suite.on('post-require', () => {
    loading = undefined;
  });
  process.on('exit', () => loading && record(loading, [], 'error'));
});

/** Every file is still loaded, because a file of tests may also define hooks for all the others. */
const selectSuites = quietly(({ suite: root }) => {
  if (needsIsolation()) return;
  const selected = new Set(selectTests([...root.suites, ...root.tests], ({ file }) => file));
  root.suites = root.suites.filter((suite) => selected.has(suite));
  root.tests = root.tests.filter((test) => selected.has(test));
});

const watchTests = quietly((runner) => {
  const finish = (status) =>
    quietly((test) => {
      if (test.type !== 'hook') record(test.file, test.titlePath(), status);
      else record(test.file, test.titlePath().slice(0, -1), 'error');
    });
  runner.on('pass', finish('passed'));
  runner.on('fail', finish('failed'));
  runner.on('pending', finish('skipped'));
});

let isPatched = false;

module.exports = (request, Mocha) => {
  if (isPatched || !/mocha(\.c?js)?$/.test(request) || typeof Mocha !== 'function' || !Mocha.Runner) return;
  isPatched = true;
  const { loadFilesAsync, run } = Mocha.prototype;
  if (loadFilesAsync)
    Mocha.prototype.loadFilesAsync = function (...args) {
      watchLoading(this);
      return loadFilesAsync.apply(this, args);
    };
  Mocha.prototype.run = function (...args) {
    watchLoading(this);
    if (this === outermost) selectSuites(this);
    const runner = run.apply(this, args);
    if (this === outermost) watchTests(runner);
    return runner;
  };
};
