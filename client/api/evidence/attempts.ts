import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { readVerdicts } from '../../../activities/landing/evidence.ts';
import { namesNotChosen } from '../../../domain/ledger/entries.ts';
import type { Diagnosis } from '../../../domain/recovery/playbook.ts';
import { diagnosisSchema } from '../../../domain/recovery/schema.ts';
import { slug } from '../../../domain/text.ts';
import type { Evidence, RecordedVerdict } from '../../../domain/verification/evidence.ts';
import { runUiUrl } from '../../../worker/supervisor/records.ts';
import { Git } from '../../../workspace/git/git.ts';
import { namesIn } from '../../../workspace/paths.ts';
import { allLandings } from '../../../workspace/store/all-landings.ts';
import type { ActionContext } from '../actions.ts';
import { layoutOf } from '../status/runs/past-runs.ts';
import { shownRun } from '../status/views/shown-run.ts';
import { type EvidenceBundle, readJson, readManifest } from './bundles.ts';
import { type EvidenceCheck, verifyBundle } from './verify.ts';

const MAX_ATTEMPTS = 30;

/** An attempt at a task, or a diagnosis of the task. */
export interface AttemptView {
  /** The attempt's folder, relative to `.ralph/history`. */
  name: string;
  /** Null for a diagnosis. */
  number: number | null;
  /** Null until the attempt has ended. */
  outcome: { kind: string; reason?: string } | null;
  /** Why the builder did not finish. */
  unfinished: string | null;
  files: string[];
  verdicts: RecordedVerdict[];
  diagnosis: Diagnosis | null;
  evidence:
    | (EvidenceCheck &
        Pick<Evidence, 'claims' | 'proof' | 'preparedPromptOnly'> & { hash: string | undefined })
    | null;
  temporalUrl: string | null;
}

const resultSchema = z.object({
  taskId: z.string(),
  evidence: z.string().optional(),
  outcome: z.object({ kind: z.string(), reason: z.string().optional() }),
});

const plannedSchema = z.object({
  plan: z.string(),
  tasks: z.array(z.object({ id: z.string(), title: z.string() })),
});

/** A task's attempts and diagnoses in the run `runId` and in earlier runs, oldest first. */
export async function listAttempts(
  context: ActionContext,
  taskId: string,
  runId: string | undefined,
): Promise<AttemptView[]> {
  const { checkout, cwd } = context;
  const { history } = layoutOf(checkout, cwd);
  const { plan, branch, runId: latest, tasks } = (await shownRun(context, runId)).status;
  const task = tasks.find(({ id }) => id === taskId);
  const inLedger = new Set(task?.ledger.map(({ name }) => name));
  const notChosen = namesNotChosen(tasks);
  const git = new Git(checkout.root);
  const landings = (await allLandings(checkout, ['HEAD', `refs/heads/${branch}`])).filter(({ taskIds }) =>
    taskIds.includes(taskId),
  );
  const own = new RegExp(`^\\d+-${slug(taskId)}-(?:attempt-\\d+|diagnosis)$`);
  const names = namesIn(history)
    .filter((run) => run <= (latest ?? run))
    .flatMap((run) => {
      const found = namesIn(join(history, run)).filter(
        (name) => own.test(name) || landings.some(({ evidence }) => evidence?.name === `${run}/${name}`),
      );
      const names = found.map((name) => `${run}/${name}`);
      if (names.every((name) => inLedger.has(name))) return names;
      // Another plan, or this plan before it was rewritten, may have had a different task with the same id.
      const then = readJson(join(history, run, 'status.json'), plannedSchema);
      const isSame =
        then?.plan === plan && then.tasks.some(({ id, title }) => id === taskId && title === task?.title);
      return names.filter((name) => isSame || inLedger.has(name));
    })
    .sort((a, b) => a.localeCompare(b, 'en', { numeric: true }));

  const url = runUiUrl(checkout);
  const views = names.slice(-MAX_ATTEMPTS).map(async (name): Promise<AttemptView[]> => {
    const folder = join(history, name);
    const landing = landings.find(({ evidence }) => evidence?.name === name);
    const result = readJson(join(folder, 'result.json'), resultSchema);
    if (!landing && result && result.taskId !== taskId) return [];
    const number = Number(/-attempt-(\d+)$/.exec(name)?.[1]) || null;
    const bundle: EvidenceBundle = {
      name,
      folder,
      landing,
      taskIds: landing?.taskIds ?? [taskId],
      hash: landing?.evidence?.hash ?? result?.evidence,
    };
    const { claims = {}, proof = null, preparedPromptOnly, unfinished = null } = readManifest(bundle) ?? {};
    const { manifest, ...found } = (bundle.hash && (await verifyBundle(git, bundle))) || {};
    const files = readdirSync(folder, { recursive: true, encoding: 'utf8' }).filter((file) =>
      statSync(join(folder, file), { throwIfNoEntry: false })?.isFile(),
    );
    return [
      {
        name,
        number,
        unfinished,
        files: files.sort(),
        // A candidate's failure is recorded before it is known whether it stands for its attempt.
        outcome: notChosen.has(name) ? { ...result?.outcome, kind: 'not_chosen' } : (result?.outcome ?? null),
        verdicts: readVerdicts(folder),
        diagnosis: readJson(join(folder, 'diagnosis.json'), diagnosisSchema) ?? null,
        evidence: bundle.hash
          ? { ...(found as EvidenceCheck), claims, proof, preparedPromptOnly, hash: bundle.hash }
          : null,
        temporalUrl:
          url && number
            ? url + encodeURIComponent(`/${slug(result?.taskId ?? taskId)}/attempt-${number}`)
            : url,
      },
    ];
  });
  return (await Promise.all(views)).flat();
}
