import { realpathSync } from 'node:fs';
import { basename, dirname, resolve } from 'node:path';
import { pathOf } from '../../../domain/agent/conversation/arguments.ts';
import { kindOf } from '../../../domain/agent/conversation/tools.ts';
import { codeOf, messageOf, UserError } from '../../../domain/errors.ts';
import { oneLine, shorten } from '../../../domain/text.ts';
import { timeAwakeSince } from '../../../workspace/process/sleep.ts';
import { registerProjectSecrets } from '../../../workspace/secrets/known.ts';
import { maskForModel } from '../../../workspace/secrets/marks.ts';
import { isSecretFileName } from '../../../workspace/secrets/project.ts';
import { fullDisk } from '../../../workspace/store/disk.ts';
import { saveAutoCheckpoint } from './checkpoints.ts';
import type { ConversationJob } from './conversation.ts';
import { readArguments } from './tools/arguments.ts';
import { recordBaseline } from './tools/commands/checking.ts';
import { discardProcess } from './tools/commands/execute.ts';
import { isWithin } from './tools/files/access.ts';
import { TOOLS, toolsFor } from './tools/index.ts';
import {
  OUTPUT_CHARACTERS,
  type ToolAnswer,
  type ToolContext,
  ToolError,
  type ToolOutput,
} from './tools/tool.ts';

const MAX_CALLS = 64;

/**
 * Runs one tool call of the last turn, unless it already has a result or is waiting for the user's answer.
 */
export async function useTool(job: ConversationJob, at: number, index: number): Promise<void> {
  const { conversation } = job;
  const { spec } = conversation;
  const { turn } = conversation.state;
  const call = turn?.at === at ? turn.calls[index] : undefined;
  if (!call || call.result || (call.question && call.answer === undefined)) return;
  const home = realpathSync.native(spec.bounds.home);
  const area = { root: spec.root, cwd: spec.cwd, hidden: isWithin(spec.root, home) ? home : null };
  const ctx = { ...job, spec, area, call, at, index };
  const startedAt = Date.now();
  registerSecrets(ctx);

  const answer = await runCall(ctx).catch((error: unknown): ToolAnswer => {
    job.signal.throwIfAborted();
    const isForModel =
      error instanceof ToolError || error instanceof UserError || codeOf(error) !== undefined;
    if (!isForModel || fullDisk([spec.cwd, home])) throw error;
    const output = error instanceof ToolError ? error.message : `${messageOf(error)} Try another way.`;
    return { output, failed: true, ...(kindOf(call.name) === 'write' && { effect: 'missed' }) };
  });
  if (conversation.state.requestState.end) return;
  if (typeof answer === 'object' && 'ask' in answer)
    return conversation.add({ type: 'question', call: index, ...answer.ask });
  const {
    output,
    failed = false,
    effect,
    views,
    notice,
    diffs,
    ranCommand,
    checks,
  }: ToolOutput = typeof answer === 'string' ? { output: answer } : answer;
  registerSecrets(ctx);
  const masked = maskForModel(output);
  const shown = effect === 'done' ? masked : shorten(masked, OUTPUT_CHARACTERS + 500);
  conversation.add({
    type: 'result',
    call: index,
    output: shown,
    failed,
    effect,
    views: shown === masked ? views : undefined,
    notice,
    diffs,
    ranCommand,
    checks,
    ms: timeAwakeSince(startedAt),
  });
  if (call.begun) await discardProcess(ctx);
}

async function runCall(ctx: ToolContext): Promise<ToolAnswer> {
  const { spec, call, index } = ctx;
  const offered = toolsFor(spec);
  const name = offered.find((one) => one === call.name);
  if (!name)
    throw new ToolError(`There is no tool ${oneLine(call.name, 60)}. Use one of: ${offered.join(', ')}.`);
  if (index >= MAX_CALLS)
    throw new ToolError(`Only the first ${MAX_CALLS} calls of a reply are run. Repeat this call.`);
  const { data, ignored } = readArguments(name, TOOLS[name], call.input, ctx.area.cwd);
  if (kindOf(name) === 'write' || name === 'run_command') await saveAutoCheckpoint(ctx);
  if (kindOf(name) === 'write') await recordBaseline(ctx);
  const answer = await TOOLS[name].run(data, ctx);
  // A control tool's result is shown to the user, so it gets no warning that is meant for the model.
  if (ignored.length === 0 || kindOf(name) === 'other') return answer;
  const warning = `\n[${name} has no ${oneLine(ignored.join(', '))}, which had no effect.]`;
  if (typeof answer === 'string') return answer + warning;
  return 'output' in answer ? { ...answer, output: answer.output + warning } : answer;
}

/**
 * Makes the project's present secrets known. The search for them skips folders such as `dist`, so the folder of
 * a secret file that the call names is added.
 */
function registerSecrets({ spec, area, call }: ToolContext): void {
  registerProjectSecrets(spec.bounds.checkout);
  const file = resolve(area.cwd, pathOf(call.input));
  if (spec.attended && isSecretFileName(basename(file)) && isWithin(area.root, file))
    registerProjectSecrets(dirname(file));
}
