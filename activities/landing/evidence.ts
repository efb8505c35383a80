import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import type { SlotInput, TaskInput } from '../../domain/attempt/attempt.ts';
import { tasksOf } from '../../domain/attempt/attempt.ts';
import { type Evidence, type RecordedVerdict, verdictSchema } from '../../domain/verification/evidence.ts';
import type { Proof } from '../../domain/verification/proof.ts';
import { taskProofsOf } from '../../domain/verification/task-proof.ts';
import { makeFolder, readIfPresent, replaceFile } from '../../workspace/files.ts';
import { changesBetween } from '../../workspace/git/changes.ts';
import { isKeyFile } from '../../workspace/secrets/contents.ts';
import { maskInstructions } from '../../workspace/secrets/mask.ts';
import { sha256 } from '../../workspace/store/digest.ts';
import { hashBundle, hashChanges, MANIFEST } from '../../workspace/store/run-files/evidence-bundle.ts';
import { closeLog } from '../../workspace/store/run-files/logs.ts';
import type { RunContext } from '../context.ts';
import { measurementsFile } from '../proof/measurements.ts';
import { readBuildNotes } from '../worktrees/build-notes.ts';

const VERDICTS = 'verdicts.jsonl';

/** A retried activity appends the same line again. `readVerdicts` drops the duplicate. */
export function recordVerdicts(folder: string, verdicts: readonly RecordedVerdict[]): void {
  makeFolder(folder);
  // `ralph evidence rerun` runs the recorded commands, so a sample token in a command must stay.
  const lines = verdicts.map((verdict) => `\n${maskInstructions(JSON.stringify(verdict))}`);
  appendFileSync(join(folder, VERDICTS), lines.join(''), { mode: 0o600 });
}

export function readVerdicts(folder: string): RecordedVerdict[] {
  return [...new Set(readIfPresent(join(folder, VERDICTS))?.toString().split('\n').filter(Boolean))].flatMap(
    (line) => {
      try {
        return verdictSchema.parse(JSON.parse(line));
      } catch {
        // A full disk can cut a line short.
        return [];
      }
    },
  );
}

/** Writes the attempt's `diff.patch`, and returns its path. */
export async function writeDiff(
  { git, layout }: RunContext,
  { key, base }: SlotInput,
  tree: string,
): Promise<string> {
  const patch = join(layout.attempt(key), 'diff.patch');
  makeFolder(layout.attempt(key));
  await git.run(['diff-tree', '--patch', '--find-renames', `--output=${patch}`, base, tree]);
  closeLog(patch);
  omitKeyFiles(patch);
  return patch;
}

/** The gate refuses a new env or key file by its name. Its secrets may have no known format, so its lines are left out. */
function omitKeyFiles(patch: string): void {
  const before = readIfPresent(patch)?.toString('latin1') ?? '';
  const sections = before.split(/^(?=diff --git )/m).map((section) => {
    const added = /^--- \/dev\/null\n\+\+\+ "?b\/(.*?)"?\t?\n/m.exec(section);
    return added && isKeyFile(added[1] ?? '')
      ? `${section.slice(0, added.index + added[0].length)}@@ -0,0 +1 @@\n+[The contents of this env or key file are left out.]\n`
      : section;
  });
  const after = sections.join('');
  if (after !== before) replaceFile(patch, Buffer.from(after, 'latin1'));
}

/** Writes the manifest with the hashes of all of an attempt's files and verdicts. Returns the manifest's own hash. */
export async function sealEvidence(
  run: RunContext,
  input: TaskInput,
  {
    tree,
    checked = tree,
    proof,
    taskIds,
    alongside = [],
  }: {
    tree: string | null;
    checked?: string | null;
    proof: Proof | null;
    taskIds?: string[];
    alongside?: string[];
  },
): Promise<string> {
  const { key, base } = input;
  const { spec, plans } = run;
  const folder = run.layout.attempt(key);
  const [changes] = await Promise.all([
    tree && changesBetween(run.git, base, tree),
    tree && writeDiff(run, input, tree),
  ]);
  // The files that ralph itself adds to the commit.
  const own = [...plans.trackedPaths, ...alongside];
  const { start, continues, claims, fromCheckout, unfinished } = readBuildNotes(run, key);
  const ids = taskIds ?? tasksOf(input).map(({ id }) => id);
  const verdicts = readVerdicts(folder);
  const facts = measurementsFile(folder).read()?.facts;
  const { graph } = await run.planAt(input.origin);
  const tasks = ids.flatMap((id) => graph.byId.get(id) ?? []);
  const evidence: Evidence = {
    version: 1,
    runId: key.runId,
    taskIds: ids,
    attempt: key.number,
    proof,
    ...(fromCheckout && { preparedPromptOnly: true }),
    project: spec.project,
    setup: spec.setup,
    plan: {
      path: spec.files.plan.path,
      hash: sha256((await plans.at(base))?.plan ?? ''),
      files: own,
    },
    trees: { base, start, after: tree, checked },
    continues,
    ...(changes ? hashChanges(changes, own) : { changesHash: null, pathsHash: null }),
    verdicts,
    tasks: proof && facts ? taskProofsOf(tasks, proof, facts, verdicts) : undefined,
    facts,
    unfinished,
    claims,
    files: hashBundle(folder),
  };
  const text = maskInstructions(`${JSON.stringify(evidence, null, 2)}\n`);
  replaceFile(join(folder, MANIFEST), text);
  return sha256(text);
}
