import { readFileSync, readlinkSync } from 'node:fs';
import { relative } from 'node:path';
import { literal } from '../../workspace/git/git.ts';
import { diskPath } from '../../workspace/git/paths.ts';
import {
  describePlace,
  describeSecret,
  isKeyFile,
  newSecrets,
  secretsInContents,
} from '../../workspace/secrets/contents.ts';
import { registerProjectSecrets } from '../../workspace/secrets/known.ts';
import type { RunContext } from '../context.ts';
import { type ChangedFile, fileMatcher, type Gate, type GateFinding, type GateInput } from './gate.ts';

const SYMLINK = '120000';
const MAX_PATHSPECS = 500;
const SHOWN_PER_FILE = 10;
const ADVICE =
  'Take secrets from the environment, and commit only an example file without them. A fake secret for a test can be built from parts at run time, or allowed by the owner under `fixtures` in [gates].';

/** Returns a function that tells whether a path of the repository is under `fixtures` in [gates]. */
export function fixtureMatcher({ spec }: RunContext): (path: string) => boolean {
  const matches = fileMatcher(spec.gates.fixtures);
  return (path) => matches({ path, local: relative(`/${spec.project}`, `/${path}`) });
}

async function inspectFile(
  { run, slot, input, files }: GateInput,
  file: ChangedFile,
  isFixture: boolean,
): Promise<string[]> {
  const { path, kind, change } = file;
  if (kind === 'added') {
    if (!isFixture && isKeyFile(path)) return [`${path} is an env or key file`];
    const [inName] = secretsInContents(Buffer.from(path), isFixture);
    if (inName) return [`the name of ${path} holds ${describeSecret(inName)}`];
  }
  if (file.moved || change.repository) return [];
  const onDisk = diskPath(slot.worktree.dir, path);
  const bytes = change.after.mode === SYMLINK ? readlinkSync(onDisk, 'buffer') : readFileSync(onDisk);
  const all = secretsInContents(bytes, isFixture);
  if (all.length === 0) return [];
  // A committed value of a setting may be used anywhere. Committed token-shaped text may only move between changed files.
  const edited = files.filter((other) => other.kind !== 'added').slice(0, MAX_PATHSPECS);
  const [known, shaped] = [
    all.filter(({ source }) => source !== 'format'),
    all.filter(({ source }) => source === 'format'),
  ];
  const found = [
    ...(await newSecrets(run.git, input.base, known, change.before)),
    ...(await newSecrets(
      run.git,
      input.base,
      shaped,
      change.before,
      [file, ...edited].map((one) => literal(one.path)),
    )),
  ].sort((a, b) => a.line - b.line);
  // A private key has a match on each of its lines.
  const distinct = found.filter(({ name }, index) => name !== found[index - 1]?.name);
  return distinct.slice(0, SHOWN_PER_FILE).map((secret) => describePlace(path, secret));
}

/** Refuses new key files, the user's own secrets, and text that looks like a secret, unless git encrypts the file. */
export const secrets: Gate = {
  name: 'secrets',
  async inspect(subject) {
    const { run, slot, files } = subject;
    registerProjectSecrets(run.checkout.root);
    const isFixture = fixtureMatcher(run);
    const findings: GateFinding[] = [];
    const encrypted = await slot.worktree.filters.encryptedAmong(files.map(({ path }) => path));
    for (const file of files.filter(({ kind, path }) => kind !== 'deleted' && !encrypted.has(path)))
      for (const message of await inspectFile(subject, file, isFixture(file.path)))
        findings.push({ effect: 'refuse', message, advice: ADVICE });
    return findings;
  },
};
