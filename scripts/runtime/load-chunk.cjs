// Loads the chunks in dist/, with cached V8 bytecode. Node 20 cannot cache a module's bytecode, and parsing
// would otherwise take about a quarter of each process's CPU time.
const { existsSync, readFileSync } = require('node:fs');
const { basename, join } = require('node:path');
const { pathToFileURL } = require('node:url');
const v8 = require('node:v8');
const { Script } = require('node:vm');
const { findCached, storeCached } = require('./cache.cjs');

/** Bytecode fits only one version of V8 with one set of flags. The tag stands for both. */
const BYTECODE = `bytecode/${process.version}-${process.arch}-${v8.cachedDataVersionTag()}`;
const moduleUrl = pathToFileURL(__filename).href;
const modules = new Map();
/** The ACP bridge runs in the sandbox, where the user's cache is replaced by one that agents can write. */
const inSandbox = require.main?.filename === join(__dirname, 'acp-bridge.js');
const isCli = require.main?.filename === join(__dirname, 'ralph.js');
const deferredExports = new Map();
/** A command that lasts this long loads its deferred chunks, because an upgrade may delete them meanwhile. */
const DEFERRED_MS = 3000;

/** By default V8 compiles a function only when it is first called, which would leave it out of the bytecode. */
function compileEveryFunction(source, filename) {
  v8.setFlagsFromString('--no-lazy');
  try {
    return new Script(source, { filename });
  } finally {
    // The bytecode records V8's flags, so the default must be back before the bytecode is made.
    v8.setFlagsFromString('--lazy');
  }
}

function compileChunk(chunk) {
  const [filename, name] = [join(__dirname, chunk), join(BYTECODE, `${chunk}.bin`)];
  const source = readFileSync(filename, 'utf8');
  if (inSandbox) return new Script(source, { filename });
  let script;
  try {
    const bytecode = findCached(name);
    script = bytecode && new Script(source, { filename, cachedData: readFileSync(bytecode) });
    if (script && !script.cachedDataRejected) return script;
    storeCached(name, () => {
      script = compileEveryFunction(source, filename);
      return script.createCachedData();
    });
  } catch {
    // Without a cache, ralph only starts more slowly.
  }
  return script ?? new Script(source, { filename });
}

/** The package has Temporal's native code for every platform, compressed. Only this machine's is unpacked. */
function unpackNative(file) {
  const name = `native/${basename(file)}`;
  const unpack = () => require('node:zlib').brotliDecompressSync(readFileSync(join(__dirname, `${file}.br`)));
  return findCached(name) ?? storeCached(name, unpack, { flush: true });
}

/** The `require` of the chunks. Node's own modules and installed packages are left to Node. */
function loadChunk(name) {
  if (name.startsWith('./native/')) return require(unpackNative(name));
  if (!/^\.\/.*\.js$/.test(name)) return require(name);
  if (!modules.has(name)) {
    const module = { exports: {} };
    compileChunk(name).runInThisContext()(module, loadChunk, __dirname, moduleUrl);
    modules.set(name, module);
  }
  return modules.get(name).exports;
}
loadChunk.resolve = require.resolve;

/** A command uses a small part of the code that it imports. So in the CLI, a chunk loads when an export is first read. */
loadChunk.deferred = (name) => {
  if (!isCli || modules.has(name)) return loadChunk(name);
  if (!deferredExports.has(name)) {
    const load = () => Object.setPrototypeOf(deferredExports.get(name), loadChunk(name));
    deferredExports.set(name, Object.create(new Proxy({}, { get: (_, key) => load()[key] })));
    setTimeout(() => existsSync(join(__dirname, name)) && load(), DEFERRED_MS).unref();
  }
  return deferredExports.get(name);
};

module.exports = { compileChunk, loadChunk };
