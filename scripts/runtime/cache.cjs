// The files that ralph derives from its own package on first use: V8 bytecode, and unpacked native code.
//
// They are run as code, so they are kept where no agent can write: in the package's folder, or in the user's
// cache of ralph if the package is read-only. A file's name identifies its contents, so it is never out of date.
const { closeSync, existsSync, mkdirSync, openSync, renameSync, rmSync, writeFileSync } = require('node:fs');
const { homedir } = require('node:os');
const { dirname, join } = require('node:path');

function* pathsOf(name) {
  yield join(__dirname, '../.cache', name);
  const caches = process.platform === 'darwin' ? 'Library/Caches' : '.cache';
  yield join(process.env.XDG_CACHE_HOME || join(homedir(), caches), 'ralph/code', name);
}

function findCached(name) {
  for (const path of pathsOf(name)) if (existsSync(path)) return path;
  return undefined;
}

/** Stores what `make` returns, and returns the path. Calls `make` only if the file can be created. */
function storeCached(name, make, { flush = false } = {}) {
  const failures = [];
  for (const path of pathsOf(name)) {
    const draft = `${path}.${crypto.randomUUID()}.tmp`;
    try {
      mkdirSync(dirname(path), { recursive: true });
      closeSync(openSync(draft, 'wx', 0o644));
      writeFileSync(draft, make(), { flush });
      renameSync(draft, path);
      return path;
    } catch (error) {
      failures.push(error.message);
      if (existsSync(draft)) rmSync(draft);
    }
  }
  throw new Error(
    `Cannot store ${name}: ${failures.join('; ')}. Set XDG_CACHE_HOME to a folder of your own that has free space.`,
  );
}

module.exports = { findCached, storeCached };
