// Runs the code blocks of docs/tutorial.md in one shell, and compares the output with what the page shows.
import { readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { packageFile } from '../../workspace/files.ts';
import { ownSandbox } from '../support/e2e.ts';
import { RALPH } from '../support/sandbox.js';

/** Stands in for the real agent of the last step. */
const CLAUDE = `#!/bin/sh
[ "$RALPH_ROLE" = build ] || { echo '2.1.0 (Claude Code)'; exit; }
echo 'console.log(Math.floor(process.argv[2] * (100 + +process.argv[3]) / 100));' > tax.js
echo '{"type":"result","is_error":false,"result":"Done.","total_cost_usd":0.1}'
`;
const SEPARATOR = '--- next block ---';

const read = (path) => readFileSync(packageFile(path), 'utf8');

/** Each `sh` block of a page, with the `text` block that directly follows it. */
const stepsOf = (page) =>
  [...page.matchAll(/^```sh\n(.*?)^```\n(?:\n```text\n(.*?)^```)?/gms)].map(([, script, shown = '']) => ({
    script,
    shown,
  }));

/** Matches output that has this excerpt, apart from times and commit hashes. A `…` stands for any text. */
const excerpt = (shown) =>
  new RegExp(
    shown
      .replace(/\b[0-9a-f]{7}\b|\b[\d.]+s\b/g, '\0')
      .replace(/[$()*+.?[\\\]^{|}]/g, '\\$&')
      .replaceAll('\0', '[\\w. ]+')
      .replace(/…\n?/g, '[^]*?'),
  );

test("the tutorial's commands print what the tutorial and the README show", {
  timeout: 300_000,
}, async () => {
  const sandbox = ownSandbox();
  const [install, ...steps] = stepsOf(read('docs/tutorial.md'));
  // `npm run test:install` tests the installation. Here, a link to the build takes its place.
  expect(install.script).toMatch(/^npm install --global/);
  symlinkSync(RALPH, join(sandbox.bin, 'ralph'));
  writeFileSync(join(sandbox.bin, 'claude'), CLAUDE, { mode: 0o755 });
  const scripts = steps.map(({ script }) => script).join(`echo '${SEPARATOR}'\n`);

  const { stdout } = await sandbox.ralph(
    [`exec 2>&1; trap 'echo "exit $?: $BASH_COMMAND"' ERR\n${scripts}`],
    { command: ['bash', '-c'] },
  );

  expect(stdout.match(/^exit \d+: .*/gm), stdout).toEqual(['exit 1: ralph run --all']);
  const outputs = stdout.split(SEPARATOR);
  for (const [index, { shown }] of steps.entries()) expect(outputs[index]).toMatch(excerpt(shown));
  const [, transcript] = /^\$ ralph run --all\n(.*?)^```/ms.exec(read('README.md'));
  expect(stdout).toMatch(excerpt(transcript));
});
