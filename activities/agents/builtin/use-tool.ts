import { realpathSync } from 'node:fs';
import * as z from 'zod';
import { argumentsOf, kindOf, targetOf } from '../../../domain/agent/conversation/tools.ts';
import { codeOf, messageOf, UserError } from '../../../domain/errors.ts';
import { oneLine, shorten } from '../../../domain/text.ts';
import { readIfPresent } from '../../../workspace/files.ts';
import { Git } from '../../../workspace/git/git.ts';
import { CHECKPOINT_REFS, snapshotFiles } from '../../../workspace/git/snapshots.ts';
import { timeAwakeSince } from '../../../workspace/process/sleep.ts';
import { unmask } from '../../../workspace/secrets/marks.ts';
import type { Secret } from '../../../workspace/secrets/scan.ts';
import { fullDisk } from '../../../workspace/store/disk.ts';
import { withheldFrom } from '../credentials.ts';
import type { ConversationJob } from './conversation.ts';
import { isWithin, resolveToolPath } from './tools/files.ts';
import { TOOLS, toolsFor } from './tools/index.ts';
import { discardProcess } from './tools/running.ts';
import { OUTPUT_CHARACTERS, type ToolAnswer, type ToolContext, ToolError } from './tools/tool.ts';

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
  const { output, failed = false, effect } = typeof answer === 'string' ? { output: answer } : answer;
  const shown = effect === 'done' ? output : shorten(output, OUTPUT_CHARACTERS + 500);
  conversation.add({
    type: 'result',
    call: index,
    output: shown,
    failed,
    effect,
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
  const given = argumentsOf(withSecrets(ctx));
  if (!given)
    throw new ToolError(`The arguments are not a JSON object. Call ${name} again, with valid JSON.`);
  // Some models fill in every optional argument with null.
  const input = TOOLS[name].schema.safeParse(
    Object.fromEntries(Object.entries(given).filter(([, value]) => value !== null)),
  );
  if (!input.success)
    throw new ToolError(
      `${z.prettifyError(input.error)}\nCall ${name} again, with those arguments corrected.`,
    );
  if (kindOf(name) === 'write' || name === 'run_command') await saveCheckpoint(ctx);
  const answer = await TOOLS[name].run(input.data, ctx);
  const unknown = Object.keys(given).filter(
    (key) => !Object.hasOwn(input.data as object, key) && given[key] !== null,
  );
  return typeof answer === 'string' && unknown.length > 0
    ? `[${name} has no ${oneLine(unknown.join(', '))}, which had no effect.]\n${answer}`
    : answer;
}

/**
 * Restores the masked secrets in a call's arguments. A secret that is withheld from commands is restored only
 * when writing to a file that already contains it.
 */
function withSecrets({ call, spec, area }: ToolContext): string {
  if (!call.input.includes('⟦')) return call.input;
  const given = argumentsOf(call.input);
  const keys = withheldFrom(spec.bounds);
  const isInTargetFile = (value: string): boolean =>
    kindOf(call.name) === 'write' &&
    !!readIfPresent(resolveToolPath(area, String(given?.path)))?.includes(value);
  const isAllowed = ({ name, value, source }: Secret): boolean =>
    (source === 'environment' && name in process.env && !keys.includes(name)) || isInTargetFile(value);
  const hasEffects = kindOf(call.name) === 'write' || call.name === 'run_command';
  return !hasEffects || !given
    ? call.input
    : JSON.stringify(given, (_, value) => {
        if (typeof value !== 'string') return value;
        const { text, withheld } = unmask(value, isAllowed);
        if (withheld.length > 0)
          throw new ToolError(
            `⟦${withheld[0]}⟧ stands for a secret that you may not use. Leave that text as it is, with edit_file.`,
          );
        return text;
      });
}

/** Saves an automatic checkpoint once per turn, before the first call that may change a file. */
async function saveCheckpoint({ conversation, spec, at, call }: ToolContext): Promise<void> {
  if (!spec.autoCheckpoint || spec.dryRun || conversation.state.turn?.checkpointed) return;
  const git = new Git(spec.bounds.checkout);
  const number = conversation.transcript.entries.filter(({ type }) => type === 'checkpoint').length + 1;
  const name = `${spec.id}-${number}`;
  await git
    .withoutHooks()
    .run([
      'update-ref',
      CHECKPOINT_REFS + name,
      await snapshotFiles(
        git,
        { session: spec.id, entries: at },
        oneLine(`Before ${call.name} ${targetOf(call.input)}`, 72),
      ),
    ]);
  conversation.add({ type: 'checkpoint', name });
}
