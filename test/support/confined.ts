// Runs commands as ralph confines them, without an engine: real git, the real sandbox, and a scratch HOME.
import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { onTestFinished, vi } from 'vitest';
import { findSandbox } from '../../workspace/sandbox/tools.ts';
import { scratchRepository } from './repository.ts';
import { scratchFolder } from './scratch.ts';

const found = await findSandbox();
export const SANDBOX_TOOL = 'tool' in found ? found.tool : null;

export const agent = (name, more = {}) => ({
  provider: { name, command: name, model: null, baseUrl: null, apiKey: null, passEnv: [], ...more },
  readOnly: false,
});

/** A user's home, a checkout with these tracked files, and a worktree of that checkout. */
export function confinedMachine(tracked = { 'README.md': '' }) {
  const { dir: checkout, sh } = scratchRepository(tracked);
  const home = scratchFolder();
  const slot = join(home, '.ralph/slots/1');
  const work = join(slot, 'work');
  sh(`git worktree add -q --detach '${work}'`);
  mkdirSync(join(slot, '.scratch'));

  /** Relative paths are in the home. */
  const write = (files) => {
    for (const [name, text] of Object.entries<string>(files)) {
      const path = resolve(home, name);
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, text, { mode: text.startsWith('#!') ? 0o755 : 0o644 });
    }
  };
  const read = (name) => (existsSync(resolve(home, name)) ? readFileSync(resolve(home, name), 'utf8') : null);

  /** Starts ralph's modules for a user who has only these variables. */
  async function start(variables = {}, sandbox = {}) {
    const env = { PATH: process.env.PATH, HOME: home, ...variables };
    for (const name of new Set([...Object.keys(process.env), ...Object.keys(env)]))
      if (name !== 'TMPDIR' && !name.startsWith('VITEST')) vi.stubEnv(name, env[name]);
    onTestFinished(() => vi.unstubAllEnvs());
    // ralph reads its environment once.
    vi.resetModules();
    const { confine, explainFailure } = await import('../../activities/sandbox/confine.ts');
    const { sandboxOf } = await import('../../activities/sandbox/rules.ts');
    const { childEnvironment } = await import('../../workspace/process/environment.ts');
    const policy = {
      sandbox: { tool: SANDBOX_TOOL, readable: [], writable: [], passEnv: [], ...sandbox },
      keyVariables: [],
      home: join(home, '.ralph'),
      checkout,
      work,
      gitDir: join(checkout, '.git/worktrees/work'),
      scratch: join(slot, '.scratch'),
    };
    const run = (command, runner: unknown = 'check', changes = {}) => {
      const own = { ...policy, ...changes };
      const { argv, env } = confine(own, runner, {
        argv: Array.isArray(command) ? command : ['/bin/sh', '-c', command],
        cwd: own.work,
        stdout: '',
      });
      const { stdout, stderr } = spawnSync(argv[0], argv.slice(1), {
        cwd: own.work,
        env: childEnvironment(own.work, env),
        encoding: 'utf8',
      });
      return (stdout + stderr).trim();
    };
    return {
      run,
      explain: (command, runner = 'check') => explainFailure(policy, runner, command, run(command, runner)),
      rules: (runner, onMac) => sandboxOf(policy, { runner, argv: [], env: process.env }, onMac),
    };
  }
  return { home, checkout, work, sh, write, read, start };
}
