import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import type { RunContext } from '../../activities/context.ts';
import { findUnpushedSecret } from '../../activities/pipeline/unpushed-secrets.ts';
import { withoutSecrets } from '../../activities/remote/without-secrets.ts';
import { commitFiles } from '../../workspace/git/commits/files.ts';
import { secretsInContents } from '../../workspace/secrets/contents.ts';
import { registerSecret } from '../../workspace/secrets/known.ts';
import { scratchRepository } from '../support/repository.ts';
import { githubToken, madeUp } from '../support/secrets.ts';

const [TOKEN, OLD] = [githubToken('new'), githubToken('old')];
const PASSWORD = madeUp('password', 48);
registerSecret(PASSWORD, 'DB_PASSWORD');

function repository() {
  const { dir, sh, git } = scratchRepository({ 'old.txt': `${OLD}\n` });
  const run = { git, spec: { project: '', gates: { fixtures: ['fixtures/'] } } } as RunContext;
  const commit = (script, message = 'Work') =>
    sh(`${script}; git add -A; git commit -qm '${message}'; git rev-parse HEAD`);
  return { dir, sh, git, run, commit, base: sh('git rev-parse HEAD') };
}

test.each([
  ['source code', Buffer.from(`a\npassword = "${PASSWORD}"`), 2],
  ['a binary file', Buffer.concat([Buffer.of(0, 255, 254), Buffer.from(PASSWORD), Buffer.of(0)]), 1],
  ['UTF-16', Buffer.from(`\ufeffa\n${PASSWORD}`, 'utf16le'), 2],
  ['big-endian UTF-16', Buffer.from(`\ufeff${PASSWORD}`, 'utf16le').swap16(), 1],
  ['wrapped base64', Buffer.from(btoa(`PORT=3000\nDB_PASSWORD=${PASSWORD}\n`).replace(/.{76}/g, '$&\n')), 1],
  ['a large file', Buffer.from(`a\n${' '.repeat((16 << 20) - 10)}${PASSWORD}`), 2],
])('a known secret is found in %s', (_, bytes, line) => {
  expect(secretsInContents(bytes)).toMatchObject([{ name: 'DB_PASSWORD', line }]);
});

test("a team's work in progress is pushed without its secrets", async () => {
  const { dir, sh, run, commit, base } = repository();
  const honest = commit(`mkdir fixtures; echo ${TOKEN} > fixtures/a; cp old.txt copy.txt`);
  writeFileSync(join(dir, 'wide.txt'), PASSWORD, 'utf16le');
  const leaky = commit(
    `echo "use ${TOKEN}" >> old.txt; echo ${PASSWORD} > b.js; echo A=1 > .env; touch ${TOKEN}.log`,
  );
  const pushed = await withoutSecrets(run, base, leaky);

  expect(await withoutSecrets(run, base, honest)).toBe(honest);
  expect(sh(`git ls-tree -r --name-only ${pushed}`).split('\n')).toEqual([
    'b.js',
    'copy.txt',
    'fixtures/a',
    'old.txt',
  ]);
  expect(sh(`git show ${pushed}:b.js; git show ${pushed}:old.txt | tail -1`)).toBe(
    '[DB_PASSWORD]\nuse [GITHUB_TOKEN]',
  );
  expect(sh(`git rev-parse ${pushed}^`)).toBe(base);
});

test('a secret in any commit that the remote does not have is found before a push', async () => {
  const { sh, run, commit, base } = repository();
  const find = (head, from = base) => findUnpushedSecret(run, 'origin', { base: from, head });
  const honest = commit('cp old.txt copy.txt');
  const leaky = commit(`echo ${TOKEN} > a.js`);
  const removed = commit('rm a.js');

  expect(await find(honest)).toBeUndefined();
  expect(await find(removed)).toBe(`In commit ${leaky.slice(0, 7)}, a.js:1 holds a secret (GITHUB_TOKEN)`);
  expect(await find(base, sh('git hash-object -w -t tree /dev/null'))).toContain('old.txt:1');
  sh(`git update-ref refs/remotes/origin/work ${removed}`);
  expect(await find(removed)).toBeUndefined();
  expect(await find(commit('touch b', `Use ${PASSWORD}`))).toMatch(
    /^The message of commit \w+ holds a secret/,
  );
});

test("ralph's own commits refuse a new secret, and keep a committed one", async () => {
  const { sh, git, base } = repository();
  const commitPlan = (text) => commitFiles(git, base, new Map([['PRD.md', text]]), `Split ${TOKEN}`);

  await expect(commitPlan(`# Plan\n${TOKEN}`)).rejects.toThrow('PRD.md:2 holds a secret (GITHUB_TOKEN)');
  expect(sh(`git log -1 --format=%s ${await commitPlan(OLD)}`)).toBe('Split [GITHUB_TOKEN]');
});
