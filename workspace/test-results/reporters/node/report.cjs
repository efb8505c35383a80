const { randomBytes } = require('node:crypto');
const { existsSync, openSync, readFileSync, realpathSync, writeSync } = require('node:fs');
const { delimiter, dirname, join } = require('node:path');

const REPORTS = dirname(__dirname);
/** What `prepareReporters` adds to NODE_OPTIONS. */
const PRELOAD = `--require=${JSON.stringify(join(__dirname, 'preload.cjs'))}`;

/** Wraps a function so that its failure cannot affect the check. */
function quietly(action) {
  return (...args) => {
    try {
      return action(...args);
    } catch {
      return undefined;
    }
  };
}

let output;

/** Writes one result at once, because the process may exit at any moment. records.ts reads it. */
const record = quietly((file, titles, status) => {
  output = output ?? openSync(join(REPORTS, 'results', `${randomBytes(8).toString('hex')}.jsonl`), 'a');
  writeSync(output, `${JSON.stringify({ file, titles, status })}\n`);
});

let leftOut;

/** Whether `leaveOutTestFiles` has listed a test file. */
const isLeftOut = quietly((file) => {
  leftOut = leftOut ?? new Set(quietly(readFileSync)(join(REPORTS, 'left-out'), 'utf8')?.split('\n'));
  return leftOut.size > 0 && leftOut.has(realpathSync(file));
});

/** Whether a runner whose test files share one process must run them all. */
const needsIsolation = () => existsSync(join(REPORTS, 'only-if-isolated'));

const recordLeftOut = quietly((file) => record(realpathSync(file), [], 'skipped'));

/** Returns the tests that must run, and records the others. One always stays, because a runner fails with none. */
function selectTests(tests, fileOf) {
  const needed = tests.filter((test) => !isLeftOut(fileOf(test)));
  const selected = needed.length > 0 ? needed : tests.filter((test) => fileOf(test) === fileOf(tests[0]));
  const running = new Set(selected.map(fileOf));
  for (const file of new Set(tests.map(fileOf))) if (!running.has(file)) recordLeftOut(file);
  return selected;
}

/** Removes what `prepareReporters` added, so that the programs that tests start run without reporters. */
function restoreEnvironment() {
  const { env } = process;
  const without = (list, folder) =>
    list
      ?.split(delimiter)
      .filter((entry) => entry !== join(REPORTS, folder))
      .join(delimiter);
  const restored = {
    NODE_OPTIONS: env.NODE_OPTIONS?.replace(` ${PRELOAD}`, '')
      .replace(`${PRELOAD} `, '')
      .replace(PRELOAD, ''),
    PYTHONPATH: without(env.PYTHONPATH, 'python'),
    PATH: without(env.PATH, 'bin'),
    RUBYOPT: env.RUBYOPT?.replace(/ ?-r\S*ralph_reporter\S*/, ''),
    RUBYLIB: without(env.RUBYLIB, 'ruby'),
    PHP_INI_SCAN_DIR: without(env.PHP_INI_SCAN_DIR, 'php'),
  };
  for (const [name, value] of Object.entries(restored)) {
    if (value) env[name] = value;
    else if (value !== env[name]) delete env[name];
  }
}

module.exports = {
  PRELOAD,
  isLeftOut,
  needsIsolation,
  quietly,
  record,
  recordLeftOut,
  restoreEnvironment,
  selectTests,
};
