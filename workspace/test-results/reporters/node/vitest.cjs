// Vitest gives its running instance to its sequencer and to each reporter. The instance holds every result
// when the process exits.
const { realpathSync } = require('node:fs');
const { pathToFileURL } = require('node:url');
const { quietly, record, restoreEnvironment, selectTests } = require('./report.cjs');

function recordTask(file, task, titles) {
  const state = task.result?.state;
  if (task.tasks) {
    if (task.result?.errors?.length) record(file, titles, 'error');
    for (const child of task.tasks) recordTask(file, child, [...titles, child.name]);
  } else if (state === 'fail') record(file, titles, 'failed');
  else if (state === 'pass') record(file, titles, task.fails ? 'skipped' : 'passed');
  else if (state === 'skip' || task.mode === 'skip' || task.mode === 'todo') record(file, titles, 'skipped');
}

function recordAll({ state }) {
  for (const file of state.getFiles())
    recordTask(file.filepath, file, file.projectName ? [file.projectName] : []);
  for (const error of state.getUnhandledErrors())
    record(error?.VITEST_TEST_PATH, ['unhandled error'], 'error');
}

/** Vitest runs the files that its sequencer returns. Before Vitest 2.1, each is a pair of a project and a path. */
function selectFiles({ prototype }) {
  const { sort } = prototype;
  prototype.sort = function (files) {
    return sort.call(
      this,
      selectTests(files, (file) => file.moduleId ?? file[1]),
    );
  };
}

async function watch(folder) {
  const load = (name) => import(pathToFileURL(`${folder}/dist/${name}.js`).href);
  let vitest;
  const capture = ({ prototype }, name, find) => {
    const method = prototype[name];
    if (!method) return;
    prototype[name] = function (...args) {
      vitest = vitest ?? find(this, ...args);
      return method.apply(this, args);
    };
  };
  process.on(
    'exit',
    quietly(() => recordAll(vitest)),
  );
  const api = await load('node');
  capture(api.BaseSequencer, 'sort', (sequencer) => sequencer.ctx);
  selectFiles(api.BaseSequencer);
  // A project may have its own sequencer. From Vitest 4.1, loading `reporters` prints a warning.
  const { ReportersMap } = api.ReportersMap ? api : await load('reporters');
  for (const reporter of Object.values(ReportersMap)) capture(reporter, 'onInit', (_, instance) => instance);
}

const script = /vitest/.test(process.argv[1]) ? quietly(realpathSync)(process.argv[1]) : '';
const folder = /^(.*\/vitest)\/(?:vitest\.mjs|dist\/cli\.js)$/.exec(script)?.[1];
if (folder) {
  restoreEnvironment();
  // Wait until Node.js has set up the project's own module loaders.
  setImmediate(() => watch(folder).catch(() => {}));
}
