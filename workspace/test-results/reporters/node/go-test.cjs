// Reads the events of `go test -json`, records the results, and prints what `go test` would have printed with
// this script's arguments.
const { createInterface } = require('node:readline');
const { quietly, record } = require('./report.cjs');

const args = process.argv.slice(2);
const flags = [...(process.env.GOFLAGS ?? '').split(' '), ...args];
const hasFlag = (name) => flags.some((flag) => new RegExp(`^--?(test\\.)?${name}(=true)?$`).test(flag));
const isJson = hasFlag('json');
const isVerbose = hasFlag('v');
const TAKES_VALUE =
  /^--?(C|count|cover(mode|pkg|profile)|cpu|\w+flags|mod|p|parallel|run|shuffle|skip|tags|timeout|vet)$/;
/** When it is given packages, `go test` prints only the summary of a package that passed. */
const listsPackages = args.some((arg, at) => !arg.startsWith('-') && !TAKES_VALUE.test(args[at - 1]));

const packages = new Map();
let hasFailed = false;
const print = (text) => isJson || process.stdout.write(text);
const parentOf = ({ tests }, name) => {
  const parent = name.slice(0, Math.max(0, name.lastIndexOf('/')));
  return parent && (tests.has(parent) ? parent : parentOf({ tests }, parent));
};

/** Without -v, a failed test's logs and failed subtests follow its heading, indented. */
function describeFailure(test, indent = '') {
  if (!test.heading) return '';
  const own = [test.heading, ...test.logs].map((line) => indent + line).join('');
  return own + test.children.map((child) => describeFailure(child, `${indent}    `)).join('');
}

function addOutput(pkg, test, text) {
  if (isVerbose) pkg.output.push(text);
  else if (test && /^ *--- FAIL: /.test(text)) {
    test.heading = text.trimStart();
    if (!test.isSubtest) pkg.output.push(test);
  } else if (/^(=== [A-Z]+ | *--- (PASS|SKIP): )/.test(text)) return;
  else if (test && text.startsWith('    ')) test.logs.push(text);
  else pkg.output.push(text);
}

function finish(name, pkg, action) {
  packages.delete(name);
  // A test that is still open when its package fails has crashed or timed out.
  const open = [...pkg.tests].filter(([, test]) => !test.isDone);
  if (action === 'fail') {
    hasFailed = true;
    for (const [title] of open) record(undefined, [name, title], 'failed');
    if (!pkg.hasFailure && open.length === 0) record(undefined, [name], 'error');
  }
  const parts = action !== 'fail' && listsPackages && !isVerbose ? pkg.output.slice(-1) : pkg.output;
  for (const part of parts) print(typeof part === 'string' ? part : describeFailure(part));
}

function onEvent({ Action: action, Package: name, Test: title, Output: text }) {
  if (action === 'build-output' && !isJson) process.stderr.write(text);
  if (!name) return;
  if (!packages.has(name)) packages.set(name, { tests: new Map(), output: [], hasFailure: false });
  const pkg = packages.get(name);
  if (action === 'run') {
    const parent = pkg.tests.get(parentOf(pkg, title));
    pkg.tests.set(title, { logs: [], children: [], isSubtest: Boolean(parent) });
    parent?.children.push(pkg.tests.get(title));
  }
  const test = pkg.tests.get(title);
  if (action === 'output') addOutput(pkg, test, text);
  const status = { pass: 'passed', fail: 'failed', skip: 'skipped' }[action];
  if (status && !title) finish(name, pkg, action);
  else if (status && test) {
    record(undefined, [name, title], status);
    test.isDone = true;
    if (action === 'fail') pkg.hasFailure = true;
    else test.logs = [];
  }
}

process.stdout.on('error', () => {});
createInterface({ input: process.stdin })
  .on('line', (line) => {
    if (isJson) process.stdout.write(`${line}\n`);
    const event = line.startsWith('{') && quietly(JSON.parse)(line);
    if (event) return quietly(onEvent)(event);
    print(`${line}\n`);
    // Before Go 1.24, a package that does not build has no events.
    const unbuilt = /^FAIL\t(\S+) \[(?:build|setup) failed\]/.exec(line);
    if (!unbuilt) return;
    hasFailed = true;
    record(undefined, [unbuilt[1]], 'error');
  })
  .on('close', () => {
    for (const [name, pkg] of packages) finish(name, pkg, 'fail');
    if (hasFailed && listsPackages) print('FAIL\n');
  });
