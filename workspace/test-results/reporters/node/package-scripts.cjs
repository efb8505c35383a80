// A package script such as `NODE_OPTIONS=--experimental-vm-modules jest` would drop the preload. When a package
// manager starts such a script, this hook adds the preload to the assigned value.
const { ChildProcess } = require('node:child_process');
const { PRELOAD, quietly } = require('./report.cjs');

/** An assignment at the start of a command, with nothing before it that could put it inside a string. */
const ASSIGNMENT = /^((?:[^'"`\\#<\n]*[;&|])? *(?:(?:cross-env|env|export|\w+=[\w./:,*-]*) +)*NODE_OPTIONS=)/;

const keepPreload = quietly(({ args, envPairs }) => {
  const isScript = args[1] === '-c' && envPairs.some((pair) => pair.startsWith('npm_lifecycle_event='));
  if (!isScript || !process.env.NODE_OPTIONS.includes(PRELOAD) || PRELOAD.includes("'")) return;
  if (!/\$\{?NODE_OPTIONS/.test(args[2]))
    args[2] = args[2].replace(ASSIGNMENT, (start) => `${start}'${PRELOAD} '`);
});

const { spawn } = ChildProcess.prototype;
ChildProcess.prototype.spawn = function (options) {
  keepPreload(options);
  return spawn.call(this, options);
};
