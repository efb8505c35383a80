// The files of an attempt that later prompts quote.
import { join } from 'node:path';
import type { AttemptKey } from '../../../domain/attempt/attempt.ts';
import { readEnds } from '../../../workspace/store/run-files/logs.ts';
import { feedbackFile } from '../../checks/project-command.ts';
import type { RunContext } from '../../context.ts';

const QUOTED_BYTES_AT_EACH_END = 8000;

export const answerFile = (folder: string): string => join(folder, 'answer.txt');

export const quoted = (file: string): string => readEnds(file, QUOTED_BYTES_AT_EACH_END).toString().trimEnd();

export const failureOutput = ({ layout }: RunContext, key: AttemptKey, taskId: string): string =>
  quoted(feedbackFile(layout.attempt(key), taskId));
