import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { leaveOutTestFiles, prepareReporters, readTestResults } from '../../workspace/test-results/index.ts';
import { TOOLCHAIN_ENV } from './runners.ts';
import { scratchFolder } from './scratch.ts';

export function writeFiles(folder: string, files: Record<string, string>) {
  for (const [file, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, file)), { recursive: true });
    writeFileSync(join(folder, file), text);
  }
}

/** Runs a command the way that ralph runs a check. Each of `tests` has the form "status: name". */
export async function runCheck(
  worktree: string,
  command: string,
  {
    reporters = true,
    reportFiles = [] as string[],
    variables = {},
    leftOut = [] as string[],
    onlyIfIsolated = false,
  } = {},
) {
  const home = scratchFolder();
  const reportsDir = join(home, 'test reports');
  const log = join(home, 'log');
  mkdirSync(reportsDir);
  leaveOutTestFiles(reportsDir, worktree, leftOut, onlyIfIsolated);
  const env = {
    PATH: process.env.PATH,
    HOME: home,
    CI: 'true',
    GOCACHE: join(tmpdir(), 'ralph-test-go-cache'),
    npm_config_update_notifier: 'false',
    ...TOOLCHAIN_ENV,
    ...variables,
  };
  const { exitCode } = await execa('sh', ['-c', `exec >'${log}' 2>&1; ${command}`], {
    cwd: worktree,
    env: { ...env, ...(reporters ? prepareReporters(reportsDir, env) : {}) },
    extendEnv: false,
    stdin: 'ignore',
    reject: false,
  });
  const results = await readTestResults({ reportsDir, log, worktree, reportFiles });
  return { exitCode, output: readFileSync(log, 'utf8'), ...summarize(results) };
}

export const summarize = (results: Awaited<ReturnType<typeof readTestResults>>) => ({
  tests: results?.tests.map(({ name, status }) => `${status}: ${name}`) ?? [],
  errors: results?.errors ?? [],
});
