// Loads the chunks in dist/, with the V8 bytecode that the build compiled for them. Node 20 cannot cache a
// module's bytecode, and parsing would otherwise take about a quarter of each process's CPU time.
//
// Only the build writes bytecode, next to the code. So a read-only installation works, and an agent that cannot
// change ralph's code cannot change the bytecode either. Any other Node than the build's parses the code.
const { existsSync, readFileSync } = require('node:fs');
const { join } = require('node:path');
const { pathToFileURL } = require('node:url');
const { Script } = require('node:vm');

const BYTECODE = join('bytecode', `${process.version}-${process.platform}-${process.arch}`);
const moduleUrl = pathToFileURL(__filename).href;
const modules = new Map();

/** A chunk's name holds a hash of its code, so the bytecode under that name is never out of date. */
const bytecodeFile = (dist, chunk) => join(dist, BYTECODE, `${chunk}.bin`);

/** Compiles a chunk. V8 ignores bytecode that was made with other V8 flags. */
function compileChunk(dist, chunk) {
  const [filename, bytecode] = [join(dist, chunk), bytecodeFile(dist, chunk)];
  const cachedData = existsSync(bytecode) ? readFileSync(bytecode) : undefined;
  return new Script(readFileSync(filename, 'utf8'), { filename, cachedData });
}

/** The `require` of the chunks. Node's own modules and native addons are left to Node. */
function loadChunk(name) {
  if (!/^\.\/.*\.js$/.test(name)) return require(name);
  if (!modules.has(name)) {
    const module = { exports: {} };
    compileChunk(__dirname, name).runInThisContext()(module, loadChunk, __dirname, moduleUrl);
    modules.set(name, module);
  }
  return modules.get(name).exports;
}

module.exports = { bytecodeFile, compileChunk, loadChunk };
