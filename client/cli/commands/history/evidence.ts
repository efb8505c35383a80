import { EXIT } from '../../../api/errors.ts';
import { type EvidenceBundle, readManifest } from '../../../api/evidence/bundles.ts';
import {
  type EvidencePart,
  findEvidence,
  latestEvidence,
  readEvidenceManifest,
  readEvidencePart,
  runningEvidence,
  type VerifiedEvidence,
  verifyEvidence,
} from '../../../api/evidence/index.ts';
import { describeFacts, describeFinding, PREPARED_ONLY } from '../../../api/format/details.ts';
import {
  CHECKED_CODE,
  checkLabel,
  describeCriterion,
  isMeasurement,
  listed,
  oneLine,
  PROOFS,
} from '../../../api/format/index.ts';
import { maskBytes } from '../../../api/masking.ts';
import type { RecordedVerdict, TaskProof } from '../../../api/types.ts';
import { checkoutOf, type GlobalOptions } from '../../options.ts';
import { labelled, paint, plain, print, printJson } from '../../output/terminal.ts';

const PARTS: EvidencePart[] = ['prompt', 'transcript', 'diff'];
const tick = (good: boolean): string => (good ? paint('green', '✓') : paint('red', '✗'));

const checkSubject = (verdict: RecordedVerdict): string =>
  verdict.by === 'check' ? `${checkLabel(verdict)}: ${oneLine(verdict.command)}` : '';

function verdictLines(verdict: RecordedVerdict, index: number, all: readonly RecordedVerdict[]): string[] {
  const lines = (head: string, details: readonly string[] = []): string[] => [
    `${tick(verdict.passed)} ${plain(head)}`,
    ...details.map((detail) => paint('dim', `    ${detail}`)),
  ];
  switch (verdict.by) {
    case 'gate':
      return lines(`gate: ${verdict.name.replaceAll('_', ' ')}`, verdict.findings);
    case 'check': {
      const isRepeat = all.slice(0, index).map(checkSubject).includes(checkSubject(verdict));
      const subject = `${checkSubject(verdict)}${isRepeat ? ' (run again)' : ''}`;
      return isMeasurement(verdict)
        ? [paint('dim', `· ${subject} ${verdict.passed ? 'passes' : 'fails'}`)]
        : lines(subject);
    }
    case 'reviewer':
      return lines(
        `reviewer, because ${verdict.about.join('; ')}`,
        verdict.review?.findings.map(describeFinding) ?? ['no verdict'],
      );
    case 'person':
      return lines('approved by a person');
  }
}

function criteriaLines({ taskId, proof, criteria }: TaskProof): string[] {
  return [
    '',
    paint('bold', `${taskId}: ${PROOFS[proof]}`),
    ...criteria.map((one) => `  ${oneLine(describeCriterion(one), 2100)}`),
  ];
}

/** Shows what a commit's trailers say, for evidence whose manifest is not here, as in a fresh clone. */
function showTrailers(
  { json }: GlobalOptions,
  { name, folder, hash, taskIds }: EvidenceBundle,
  { commit, proof }: NonNullable<EvidenceBundle['landing']>,
): undefined {
  if (json) return void printJson({ name, path: folder, hash, commit, taskIds, proof });
  print(
    paint('bold', `${listed(taskIds)}: landed as ${commit.slice(0, 7)}, ${PROOFS[proof]}`),
    ...labelled([['Evidence', `sha256:${hash}`]]),
    '',
    plain(
      `Only the commit's trailers are known, because ${name} has no readable manifest here. See \`ralph evidence verify\`.`,
    ),
  );
  return undefined;
}

export async function show(
  globals: GlobalOptions,
  wanted: string | undefined,
  flags: Record<string, boolean>,
): Promise<undefined> {
  const running = runningEvidence(checkoutOf(globals), wanted);
  const bundles = running ? [running] : await findEvidence(checkoutOf(globals), globals.cwd, wanted);
  const bundle = latestEvidence(checkoutOf(globals), bundles);
  const { name, folder, landing, hash } = bundle;
  if (flags.path) return void (globals.json ? printJson({ path: folder }) : print(plain(folder)));
  const part = PARTS.find((flag) => flags[flag]);
  if (part) {
    // The log of an agent that is still running has not been masked yet.
    const masked = maskBytes(readEvidencePart(bundle, part));
    const readable =
      flags.readable &&
      part === 'transcript' &&
      (await import('../../../api/evidence/transcript.ts')).readableTranscript(folder)?.(masked.toString());
    const bytes = readable ? Buffer.from(`${readable}\n`) : masked;
    // A pipe gets the exact bytes that were hashed. A terminal gets them without control characters.
    if (globals.json) printJson({ [part]: bytes.toString() });
    else process.stdout.write(process.stdout.isTTY ? plain(bytes.toString()) : bytes);
    return undefined;
  }

  if (landing && !readManifest(bundle)) return showTrailers(globals, bundle, landing);
  const manifest = readEvidenceManifest(bundle);
  if (globals.json)
    return void printJson({ name, path: folder, hash, commit: landing?.commit ?? null, ...manifest });
  const { taskIds, attempt, proof, plan, trees, verdicts, claims, unfinished, facts, tasks = [] } = manifest;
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
      ['Builder', unfinished && `unfinished: ${unfinished}`],
      ['Plan', `${plan.path} (${plan.hash.slice(0, 12)})`],
      ['Trees', `${trees.base.slice(0, 12)} → ${trees.after?.slice(0, 12) ?? 'none'}`],
      ['Earlier', wanted !== undefined && listed(bundles.flatMap((one) => (one === bundle ? [] : one.name)))],
    ]),
    ...(landing ? tasks.flatMap(criteriaLines) : []),
    ...(facts
      ? ['', paint('bold', 'What ralph measured'), ...describeFacts(facts).map((fact) => `  ${plain(fact)}`)]
      : []),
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

function comparisonLines({
  command,
  on,
  passed,
  passedOriginally,
  excerpt,
}: VerifiedEvidence['comparisons'][number]): string[] {
  const same = passed === passedOriginally;
  const result = `${passed ? 'passes' : 'fails'} ${CHECKED_CODE[on]}, ${same ? 'as recorded' : `but it ${passed ? 'failed' : 'passed'} there when the task landed`}`;
  return [
    `  ${tick(same)} ${oneLine(command)}: ${result}`,
    ...(excerpt && !same ? [paint('dim', excerpt)] : []),
  ];
}

export async function verify(
  globals: GlobalOptions,
  wanted: string | undefined,
  { rerun = false },
): Promise<number> {
  const results: VerifiedEvidence[] = [];
  for await (const result of verifyEvidence(checkoutOf(globals), globals.cwd, wanted, { rerun })) {
    const { commit, state, taskIds, name, problems, rebased, sound, checks, comparisons } = result;
    results.push(result);
    if (globals.json) continue;
    print(
      `${sound && state === 'absent' ? paint('yellow', '?') : tick(sound)} ${paint('bold', listed(taskIds))} ${commit?.slice(0, 7) ?? 'not landed'} ${paint('dim', name)}: ${STATES[state]}`,
      ...[
        ...problems,
        ...(rebased
          ? ['later rebased onto other changes to the same files; --rerun checks the rebased commit']
          : []),
      ].map((line) => `    ${plain(line)}`),
      ...checks.flatMap(({ command, passed, excerpt }) => [
        `  ${tick(passed)} ${oneLine(command)}`,
        ...(excerpt ? [paint('dim', excerpt)] : []),
      ]),
      ...comparisons.flatMap(comparisonLines),
    );
  }
  const sound = results.every((result) => result.sound);
  if (globals.json) printJson({ sound, bundles: results });
  return sound ? EXIT.done : EXIT.needsPerson;
}
