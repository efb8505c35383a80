const { randomBytes } = require('node:crypto');
const { openSync, writeSync } = require('node:fs');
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

module.exports = { PRELOAD, quietly, record, restoreEnvironment };
