import { join } from 'node:path';
import { diagnosisName } from '../../domain/attempt/attempt.ts';
import { readDiagnosis } from '../../domain/recovery/diagnosis.ts';
import type { Usage } from '../../domain/run/usage.ts';
import { replaceFile } from '../../workspace/files.ts';
import { placeOf } from '../checks/project-command.ts';
import type { Job } from '../context.ts';
import type { DiagnosisRequest, DiagnosisResult } from '../contract.ts';
import { startFromEarlierWork } from '../worktrees/prepare.ts';
import { diagnosisPrompt } from './prompt.ts';
import { consult, dismissReader } from './read-only.ts';
import { usageIn } from './transcripts.ts';

/** The agent sees the last attempt's files. */
export async function diagnose(job: Job, { order }: DiagnosisRequest): Promise<DiagnosisResult> {
  const { run } = job;
  const owner = `${order.key.runId}/${diagnosisName(order.key)}`;
  const place = { ...placeOf(run, order.key), owner, folder: run.layout.diagnosis(order.key) };
  const assignment = { role: 'diagnose' as const, order, place, prompt: () => diagnosisPrompt(run, order) };
  const sitting = await consult(job, assignment, (desk) => startFromEarlierWork(desk, order));

  const { usage } = sitting;
  const diagnosis = readDiagnosis(sitting.answer);
  if (diagnosis) {
    replaceFile(
      join(place.folder, 'diagnosis.json'),
      `${JSON.stringify({ version: 1, ...diagnosis }, null, 2)}\n`,
    );
    return { outcome: { kind: 'diagnosed', diagnosis }, usage };
  }
  // A program that builds but does not know this role is no reason to halt the run.
  const outcome = sitting.outcome(true);
  if (outcome.kind !== 'finished') return { outcome, usage };
  return { outcome: { kind: 'failed', reason: 'the answer did not end with a diagnosis' }, usage };
}

export async function endDiagnosis({ run }: Job, { order }: DiagnosisRequest): Promise<{ usage: Usage }> {
  await dismissReader(run, order.slot);
  return { usage: usageIn(run.layout.diagnosis(order.key)) };
}
