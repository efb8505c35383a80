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
import { namesIn } from '../../../workspace/plan/locate.ts';
import { allLandings } from '../../../workspace/store/all-landings.ts';
import type { ActionContext } from '../actions.ts';
import { layoutOf, statusOfRun } from '../status/past-runs.ts';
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

/** A task's attempts and diagnoses in the run `runId` and in earlier runs, oldest first. */
export async function listAttempts(
  { checkout, cwd }: ActionContext,
  taskId: string,
  runId: string | undefined,
): Promise<AttemptView[]> {
  const { history } = layoutOf(checkout, cwd);
  const { plan, branch, runId: latest, tasks } = await statusOfRun(checkout, cwd, runId);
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
      // Skip the runs of other plans, which may have a different task with the same id.
      const planOfRun =
        found.length > 0 && readJson(join(history, run, 'status.json'), z.object({ plan: z.string() }))?.plan;
      return planOfRun && plan && planOfRun !== plan ? [] : found.map((name) => `${run}/${name}`);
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
