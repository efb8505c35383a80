import { join } from 'node:path';
import { attemptName } from '../../../domain/attempt/attempt.ts';
import { UserError } from '../../../domain/errors.ts';
import { namesNotChosen } from '../../../domain/ledger/entries.ts';
import type { Evidence } from '../../../domain/verification/evidence.ts';
import { readIfPresent } from '../../../workspace/files.ts';
import { Git } from '../../../workspace/git/git.ts';
import type { Checkout } from '../../../workspace/store/checkout.ts';
import { RunFiles } from '../../../workspace/store/run-files/layout.ts';
import { type EvidenceBundle, listBundles, pickBundles, readManifest } from './bundles.ts';
import { type Rerun, rerunLanding } from './rerun.ts';
import { type EvidenceCheck, isSound, verifyBundle } from './verify.ts';

const FILES = { prompt: 'prompt.md', transcript: 'transcript.log', diff: 'diff.patch' } as const;
export type EvidencePart = keyof typeof FILES;

/** The evidence for a task, a commit or an attempt, or else all evidence, oldest first. Throws if there is none. */
export async function findEvidence(
  checkout: Checkout,
  cwd: string,
  wanted: string | undefined,
): Promise<EvidenceBundle[]> {
  const titles = new Map(checkout.snapshot.read()?.tasks.map(({ id, title }) => [id, title]));
  return pickBundles(await listBundles(checkout, cwd), wanted, titles);
}

/** The attempt with this name, if it is still running. It has a prompt and a transcript, but no manifest yet. */
export function runningEvidence(checkout: Checkout, name: string | undefined): EvidenceBundle | undefined {
  const spec = checkout.spec.read();
  const { active = [] } = checkout.snapshot.read()?.state ?? {};
  const key = active.find(({ key }) => `${key.runId}/${attemptName(key)}` === name)?.key;
  if (!spec || !key || !name) return undefined;
  const folder = new RunFiles(checkout, spec).attempt(key);
  return { name, folder, taskIds: [key.taskId], hash: undefined, landing: undefined };
}

/** The latest of these bundles that is not of a candidate that lost to another, or else the latest. */
export function latestEvidence(checkout: Checkout, bundles: readonly EvidenceBundle[]): EvidenceBundle {
  const notChosen = namesNotChosen(checkout.snapshot.read()?.tasks ?? []);
  return (bundles.findLast(({ name }) => !notChosen.has(name)) ?? bundles.at(-1)) as EvidenceBundle;
}

function throwMissing({ name }: EvidenceBundle, what: string): never {
  throw new UserError(
    `${name} has no ${what} here.`,
    'It was pruned, made on another machine, or made with no agent; see `ralph evidence verify`.',
  );
}

export const readEvidencePart = (bundle: EvidenceBundle, part: EvidencePart): Buffer =>
  readIfPresent(join(bundle.folder, FILES[part])) ?? throwMissing(bundle, part);

export const readEvidenceManifest = (bundle: EvidenceBundle): Evidence =>
  readManifest(bundle) ?? throwMissing(bundle, 'manifest');

export interface VerifiedEvidence extends EvidenceCheck, Rerun {
  /** True if nothing was altered or lost, and every repeated check came out as the evidence records. */
  sound: boolean;
}

/** Checks the hashes of each bundle that `findEvidence` selects. `rerun` also repeats each landed commit's checks. */
export async function* verifyEvidence(
  checkout: Checkout,
  cwd: string,
  wanted: string | undefined,
  { rerun = false } = {},
): AsyncGenerator<VerifiedEvidence> {
  const git = new Git(checkout.root);
  for (const bundle of await findEvidence(checkout, cwd, wanted)) {
    const { manifest, ...found } = await verifyBundle(git, bundle);
    const landing = rerun ? bundle.landing : undefined;
    // `manifest` is set only if its hash matches the commit's trailer, so an altered manifest's commands never run.
    const {
      checks = [],
      comparisons = [],
      problems = [],
    } = (landing && manifest && (await rerunLanding(checkout, landing, manifest))) || {};
    const asRecorded =
      problems.length === 0 &&
      checks.every(({ passed }) => passed) &&
      comparisons.every(({ passed, passedOriginally }) => passed === passedOriginally);
    const sound = isSound(found) && asRecorded && !(landing && !manifest);
    yield { ...found, problems: [...found.problems, ...problems], sound, checks, comparisons };
  }
}
