import { join } from 'node:path';
import type { DiagnosisInput } from '../../../domain/attempt/attempt.ts';
import { TRIGGERS } from '../../../domain/attempt/task-record.ts';
import { describeFailure } from '../../../domain/reporting/text/failure.ts';
import type { RunContext } from '../../context.ts';
import { answerFile, failureOutput, quoted } from './attempt-files.ts';
import { render } from './render.ts';
import type { Prompt } from './template.ts';

export function diagnosisPrompt(run: RunContext, input: DiagnosisInput): Promise<Prompt> {
  const { history, trigger, key } = input;
  const last = history.at(-1)?.key ?? key;
  return render(run, 'diagnose', input, {
    ids: [key.taskId],
    why: TRIGGERS[trigger],
    history: history.map(({ failure, ...attempt }) => ({
      ...attempt,
      number: attempt.key.number,
      reason: describeFailure(failure),
      signature: failure.signature,
    })),
    output: failureOutput(run, last, key.taskId),
    answer: quoted(answerFile(run.layout.attempt(last))),
    diff: quoted(join(run.layout.attempt(last), 'diff.patch')),
  });
}
