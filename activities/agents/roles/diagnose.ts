import { join } from 'node:path';
import { diagnosisName } from '../../../domain/attempt/attempt.ts';
import { readDiagnosis } from '../../../domain/recovery/diagnosis.ts';
import type { Usage } from '../../../domain/run/spending/usage.ts';
import { replaceFile } from '../../../workspace/files.ts';
import { locationOf } from '../../checks/project-command.ts';
import type { Job } from '../../context.ts';
import type { DiagnosisRequest, DiagnosisResult } from '../../contract.ts';
import { startFromEarlierWork } from '../../worktrees/prepare.ts';
import { diagnosisPrompt } from '../prompts/diagnosis.ts';
import { runReadOnlyAgent, stopReadOnlyAgent } from '../read-only.ts';
import { usageIn } from '../transcripts/files.ts';

/** Runs a read-only agent on the last attempt's files, to find out why the task keeps failing. */
export async function diagnose(job: Job, { input }: DiagnosisRequest): Promise<DiagnosisResult> {
  const { run } = job;
  const owner = `${input.key.runId}/${diagnosisName(input.key)}`;
  const location = { ...locationOf(run, input.key), owner, folder: run.layout.diagnosis(input.key) };
  const assignment = {
    role: 'diagnose' as const,
    input,
    location,
    prompt: () => diagnosisPrompt(run, input),
  };
  const agentRun = await runReadOnlyAgent(job, assignment, (context) => startFromEarlierWork(context, input));

  const { usage } = agentRun;
  const diagnosis = readDiagnosis(agentRun.answer);
  if (diagnosis) {
    replaceFile(
      join(location.folder, 'diagnosis.json'),
      `${JSON.stringify({ version: 1, ...diagnosis }, null, 2)}\n`,
    );
    return { outcome: { kind: 'diagnosed', diagnosis }, usage };
  }
  // Treat the agent as having started. A program that builds but cannot diagnose must not stop the run.
  const outcome = agentRun.outcome(true);
  if (outcome.kind !== 'finished') return { outcome, usage };
  return { outcome: { kind: 'failed', reason: 'the answer did not end with a diagnosis' }, usage };
}

export async function endDiagnosis({ run }: Job, { input }: DiagnosisRequest): Promise<{ usage: Usage }> {
  await stopReadOnlyAgent(run, input.slot);
  return { usage: usageIn(run.layout.diagnosis(input.key)) };
}
