import { readdirSync, realpathSync, statSync } from 'node:fs';
import { join, relative } from 'node:path';
import * as z from 'zod';
import { PROVIDERS } from '../../../activities/agents/providers/index.ts';
import { INVOCATION } from '../../../activities/agents/transcripts.ts';
import { readVerdicts } from '../../../activities/landing/evidence.ts';
import { type AgentEvent, PROVIDER_NAMES } from '../../../domain/agent/provider.ts';
import { UserError } from '../../../domain/errors.ts';
import type { Diagnosis } from '../../../domain/recovery/playbook.ts';
import { diagnosisSchema } from '../../../domain/run/snapshot.ts';
import { oneLine, printable, slug } from '../../../domain/text.ts';
import type { Evidence, RecordedVerdict } from '../../../domain/verification/evidence.ts';
import { runUiUrl } from '../../../worker/supervisor/records.ts';
import { Git } from '../../../workspace/git/git.ts';
import { listLandings } from '../../../workspace/git/landings.ts';
import { namesIn } from '../../../workspace/plan/locate.ts';
import { mask } from '../../../workspace/sandbox/secrets.ts';
import { readLinesIn } from '../../../workspace/store/run-files/logs.ts';
import type { ActionContext } from '../../api/actions.ts';
import { type Bundle, readJson, readManifest } from '../../api/evidence/bundles.ts';
import { type EvidenceCheck, verifyBundle } from '../../api/evidence/verify.ts';
import { layoutOf, statusOfRun } from '../../api/status/past-runs.ts';

const PAGE_BYTES = 256 << 10;
const MOST_ATTEMPTS = 30;

/** An attempt at a task, or a diagnosis of it. */
export interface AttemptView {
  /** Its folder, from `.ralph/history`. */
  name: string;
  /** Null for a diagnosis. */
  number: number | null;
  /** Null until it has ended. */
  outcome: { kind: string; reason?: string } | null;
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

/** Oldest first, up to and including the run that is being looked at. */
export async function attemptsAt(
  { checkout, cwd }: ActionContext,
  taskId: string,
  runId: string | undefined,
): Promise<AttemptView[]> {
  const { history } = layoutOf(checkout, cwd);
  const { plan, branch, runId: latest } = await statusOfRun(checkout, cwd, runId);
  const git = new Git(checkout.root);
  const landings = (await listLandings(git, ['HEAD', `refs/heads/${branch}`])).filter(({ taskIds }) =>
    taskIds.includes(taskId),
  );
  const own = new RegExp(`^\\d+-${slug(taskId)}-(?:attempt-\\d+|diagnosis)$`);
  const names = namesIn(history)
    .filter((run) => run <= (latest ?? run))
    .flatMap((run) => {
      const found = namesIn(join(history, run)).filter(
        (name) => own.test(name) || landings.some(({ evidence }) => evidence?.name === `${run}/${name}`),
      );
      // Another plan may have a task of the same id.
      const theirs =
        found.length > 0 && readJson(join(history, run, 'status.json'), z.object({ plan: z.string() }))?.plan;
      return theirs && plan && theirs !== plan ? [] : found.map((name) => `${run}/${name}`);
    })
    .sort((a, b) => a.localeCompare(b, 'en', { numeric: true }));

  const url = runUiUrl(checkout);
  const views = names.slice(-MOST_ATTEMPTS).map(async (name): Promise<AttemptView[]> => {
    const folder = join(history, name);
    const landing = landings.find(({ evidence }) => evidence?.name === name);
    const result = readJson(join(folder, 'result.json'), resultSchema);
    if (!landing && result && result.taskId !== taskId) return [];
    const number = Number(/-attempt-(\d+)$/.exec(name)?.[1]) || null;
    const bundle: Bundle = {
      name,
      folder,
      landing,
      taskIds: landing?.taskIds ?? [taskId],
      hash: landing?.evidence?.hash ?? result?.evidence,
    };
    const { claims = {}, proof = null, preparedPromptOnly } = readManifest(bundle) ?? {};
    const { manifest, ...found } = (bundle.hash && (await verifyBundle(git, bundle))) || {};
    const files = readdirSync(folder, { recursive: true, encoding: 'utf8' }).filter((file) =>
      statSync(join(folder, file), { throwIfNoEntry: false })?.isFile(),
    );
    return [
      {
        name,
        number,
        files: files.sort(),
        outcome: result?.outcome ?? null,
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

/** A part of a file. */
export interface Page {
  text: string;
  from: number;
  to: number;
  size: number;
  /** For a transcript, what the agent said and did in that part. */
  events: AgentEvent[] | null;
}

/** Nothing is served but the files of this project's runs, wherever a link may lead. */
export function readPage(
  { checkout, cwd }: ActionContext,
  name: string,
  where: { before?: number; from?: number },
): Page {
  const { history } = layoutOf(checkout, cwd);
  const top =
    statSync(history, { throwIfNoEntry: false }) && join(realpathSync.native(join(history, '..')), 'history');
  const asked = join(history, name.replaceAll('\0', ''));
  const stat = statSync(asked, { throwIfNoEntry: false });
  const path = stat?.isFile() ? realpathSync.native(asked) : '';
  if (!top || !stat || !path || relative(top, path).startsWith('..'))
    throw new UserError(
      `There is no file ${oneLine(name)} among the runs.`,
      'It may have been cleared away; see `keep_runs`.',
    );

  const before = where.from === undefined ? (where.before ?? stat.size) : where.from + PAGE_BYTES;
  const part = readLinesIn(path, where.from ?? Math.max(before - PAGE_BYTES, 0), before);
  const text = printable(mask(part.text));
  const provider =
    /\/transcript(?:-\d+)?\.log$/.test(path) &&
    readJson(join(path, '..', INVOCATION), z.object({ provider: z.enum(PROVIDER_NAMES) }))?.provider;
  const reader =
    provider && provider !== 'command' && provider !== 'ide' ? PROVIDERS[provider].reader() : undefined;
  return {
    ...part,
    text,
    size: stat.size,
    events: reader ? text.split('\n').flatMap((line) => reader.line(line)) : null,
  };
}
