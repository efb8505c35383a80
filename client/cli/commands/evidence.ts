import { join } from 'node:path';
import { UserError } from '../../../domain/errors.ts';
import { EXIT } from '../../../domain/run/stop-reason.ts';
import { listed, oneLine } from '../../../domain/text.ts';
import { PREPARED_ONLY, type RecordedVerdict } from '../../../domain/verification/evidence.ts';
import { PROOFS } from '../../../domain/verification/proof.ts';
import { describeFinding } from '../../../domain/verification/review.ts';
import { readIfPresent } from '../../../workspace/files.ts';
import { Git } from '../../../workspace/git/git.ts';
import { type Bundle, listBundles, pickBundles, readManifest } from '../../api/evidence/bundles.ts';
import { rerunChecks } from '../../api/evidence/rerun.ts';
import { isSound, verifyBundle } from '../../api/evidence/verify.ts';
import { type Common, checkoutOf } from '../options.ts';
import { labelled, paint, plain, print, printJson } from '../output/terminal.ts';

const FILES = { prompt: 'prompt.md', transcript: 'transcript.log', diff: 'diff.patch' } as const;
const tick = (good: boolean): string => (good ? paint('green', '✓') : paint('red', '✗'));

async function bundlesOf(common: Common, wanted: string | undefined): Promise<Bundle[]> {
  const checkout = checkoutOf(common);
  const titles = new Map(checkout.snapshot.read()?.tasks.map(({ id, title }) => [id, title]));
  return pickBundles(await listBundles(checkout, common.cwd), wanted, titles);
}

function verdictLines(verdict: RecordedVerdict): string[] {
  const [head, details]: [string, string[]] =
    verdict.by === 'gate'
      ? [`gate: ${verdict.name}`, verdict.findings]
      : verdict.by === 'check'
        ? [
            `${verdict.name} check${verdict.baseline ? ", with the base's tests" : ''}: ${oneLine(verdict.command)}`,
            [],
          ]
        : verdict.by === 'reviewer'
          ? [
              `reviewer, as ${verdict.about.join('; ')}`,
              verdict.review?.findings.map(describeFinding) ?? ['no verdict'],
            ]
          : ['approved by a person', []];
  return [
    `${tick(verdict.passed)} ${plain(head)}`,
    ...details.map((detail) => paint('dim', `    ${detail}`)),
  ];
}

export async function show(
  common: Common,
  wanted: string | undefined,
  flags: Record<string, boolean>,
): Promise<undefined> {
  const bundles = await bundlesOf(common, wanted);
  const bundle = bundles.at(-1) as Bundle;
  const { name, folder, landing, hash } = bundle;
  const gone = (what: string): UserError =>
    new UserError(
      `${name} has no ${what} here.`,
      'It was pruned, made on another machine, or made with no agent; see `ralph evidence verify`.',
    );
  if (flags.path) return void (common.json ? printJson({ path: folder }) : print(plain(folder)));
  const [part, file] = Object.entries(FILES).find(([flag]) => flags[flag]) ?? [];
  if (part && file) {
    const bytes = readIfPresent(join(folder, file));
    if (!bytes) throw gone(part);
    // Piped, it is the very bytes that were hashed; a terminal must not obey them.
    if (common.json) printJson({ [part]: bytes.toString() });
    else process.stdout.write(process.stdout.isTTY ? plain(bytes.toString()) : bytes);
    return undefined;
  }

  const manifest = readManifest(bundle);
  if (!manifest) throw gone('manifest');
  if (common.json)
    return void printJson({ name, path: folder, hash, commit: landing?.commit ?? null, ...manifest });
  const { taskIds, attempt, proof, plan, trees, verdicts, claims } = manifest;
  const said = Object.entries(claims).map(([key, value]) => paint('dim', `  ${key}: ${value}`));
  print(
    paint(
      'bold',
      `${listed(taskIds)}, attempt ${attempt}: ${landing && proof ? `landed as ${landing.commit.slice(0, 7)}, ${PROOFS[proof]}` : 'did not land'}`,
    ),
    ...labelled([
      ['Evidence', `sha256:${hash}`],
      ['Folder', folder],
      ['Prompt', manifest.preparedPromptOnly && PREPARED_ONLY],
      ['Plan', `${plan.path} (${plan.hash.slice(0, 12)})`],
      ['Trees', `${trees.base.slice(0, 12)} → ${trees.after?.slice(0, 12) ?? 'none'}`],
      ['Earlier', wanted !== undefined && listed(bundles.slice(0, -1).map((one) => one.name))],
    ]),
    '',
    ...verdicts.flatMap(verdictLines),
    ...(said.length > 0 ? ['', "The agent's claims, which nothing has verified:", ...said] : []),
  );
  return undefined;
}

const STATES = {
  intact: 'intact',
  pruned: 'pruned by ralph; its manifest matches',
  absent: 'not on this machine, so not verified',
  incomplete: 'incomplete',
  altered: 'altered',
};

export async function verify(common: Common, wanted: string | undefined, { rerun = false }): Promise<number> {
  const checkout = checkoutOf(common);
  const git = new Git(checkout.root);
  const results = [];
  for (const bundle of await bundlesOf(common, wanted)) {
    const { manifest, ...found } = await verifyBundle(git, bundle);
    const { commit, state, taskIds, name, problems, rebased } = found;
    // Commands are taken only from a manifest that the commit vouches for.
    const checks = rerun && commit && manifest ? await rerunChecks(checkout, commit, manifest) : [];
    const sound = isSound(found) && checks.every(({ passed }) => passed) && !(rerun && commit && !manifest);
    results.push({ ...found, sound, checks });
    if (common.json) continue;
    print(
      `${sound && state === 'absent' ? paint('yellow', '?') : tick(sound)} ${paint('bold', listed(taskIds))} ${commit?.slice(0, 7) ?? 'not landed'} ${paint('dim', name)}: ${STATES[state]}`,
      ...[
        ...problems,
        ...(rebased
          ? ['rebased since, with other changes to the same files; --rerun checks it as it is']
          : []),
      ].map((line) => `    ${plain(line)}`),
      ...checks.flatMap(({ command, passed, excerpt }) => [
        `  ${tick(passed)} ${oneLine(command)}`,
        ...(excerpt ? [paint('dim', excerpt)] : []),
      ]),
    );
  }
  const sound = results.every((result) => result.sound);
  if (common.json) printJson({ sound, bundles: results });
  return sound ? EXIT.done : EXIT.needsPerson;
}
