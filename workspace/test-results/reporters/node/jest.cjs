// Jest passes the result of each test file to `addResult`, whichever reporters are configured.
const { quietly, record, restoreEnvironment, selectTests } = require('./report.cjs');

const recordFile = quietly(({ testFilePath, testResults, testExecError, displayName }) => {
  const project = displayName?.name ? [displayName.name] : [];
  if (testExecError) record(testFilePath, project, 'error');
  for (const { ancestorTitles, title, status, failing } of testResults) {
    const ran = status === 'failed' || (status === 'passed' && !failing);
    record(testFilePath, [...project, ...ancestorTitles, title], ran ? status : 'skipped');
  }
});

/** Jest runs the files that its sequencer returns. */
function selectFiles({ prototype }) {
  const { sort } = prototype;
  prototype.sort = function (tests) {
    return sort.call(
      this,
      selectTests(tests, (test) => test.path),
    );
  };
}

let isSelecting = false;

module.exports = (request, loaded, parent) => {
  if (!isSelecting && /@jest\/test-sequencer(?:$|\/build\/index\.js$)/.test(request)) {
    isSelecting = true;
    selectFiles(loaded.default);
  }
  if (request === '@jest/core') restoreEnvironment();
  if (request !== '@jest/test-result' || !/@jest\/core\//.test(parent.filename)) return undefined;
  return Object.create(loaded, {
    addResult: {
      value(total, result) {
        recordFile(result);
        return loaded.addResult(total, result);
      },
    },
  });
};
