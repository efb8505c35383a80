// Runs the project's checks, before a request's first change and whenever the agent asks.
import { mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import type { CheckSummary } from '../../../../../domain/agent/conversation/entries.ts';
import { describeOldFailures } from '../../../../../domain/agent/conversation/old-failures.ts';
import { oneLine } from '../../../../../domain/text.ts';
import { failuresIn, testsWith } from '../../../../../domain/verification/checks/check-result.ts';
import { withoutChangingValues } from '../../../../../domain/verification/checks/failure-signature.ts';
import { maskForModel } from '../../../../../workspace/secrets/marks.ts';
import { sha256 } from '../../../../../workspace/store/digest.ts';
import { readEnds } from '../../../../../workspace/store/run-files/logs.ts';
import { prepareReporters, readTestResults } from '../../../../../workspace/test-results/index.ts';
import { buildOf, checksOf } from '../../checks.ts';
import { type ToolContext, ToolError, type ToolOutput, tool } from '../tool.ts';
import {
  type CommandResult,
  discardProcess,
  execute,
  fingerprint,
  isDryRun,
  logOf,
  wouldRun,
} from './execute.ts';

const COMPARED_BYTES = 1 << 20;

async function checkCommand({ spec }: ToolContext): Promise<string | undefined> {
  const checks = await checksOf(spec);
  return checks.length > 1 ? checks.map((check) => `(${check}\n)`).join(' && ') : checks[0];
}

/** Runs the checks with the reporters that name each test, so that the result can be compared with another. */
async function runAndSummarise(
  ctx: ToolContext,
  command: string,
  isPreparation = false,
): Promise<CommandResult & { checks: CheckSummary }> {
  const reportsDir = join(ctx.spec.bounds.scratch, 'test-reports');
  const result = await execute(ctx, {
    command,
    isCheck: true,
    isPreparation,
    beforeStart(env) {
      rmSync(reportsDir, { recursive: true, force: true });
      mkdirSync(reportsDir);
      return prepareReporters(reportsDir, env);
    },
  });
  const { end, failed } = result;
  const log = logOf(ctx, isPreparation);
  const hasFailures = failed && end?.how === 'exited';
  // Report files are left out, because those in the user's folder may be from an earlier run.
  const tests = hasFailures
    ? await readTestResults({ reportsDir, log, worktree: ctx.spec.root, reportFiles: [] })
    : null;
  const checks = {
    command: maskForModel(command),
    passed: !failed,
    failures: failuresIn({ tests }).map(maskForModel),
    tests: testsWith({ tests }, 'passed', 'failed').length,
    digest: hasFailures
      ? sha256(`${end.exitCode}\n${withoutChangingValues(readEnds(log, COMPARED_BYTES).toString())}`)
      : null,
    fingerprint: await fingerprint(ctx),
  };
  return { ...result, checks };
}

/** The last run of the checks, if no file has changed since. */
async function currentChecks(ctx: ToolContext, command: string): Promise<CheckSummary | undefined> {
  const { lastChecks } = ctx.conversation.state;
  return lastChecks?.command === maskForModel(command) && lastChecks.fingerprint === (await fingerprint(ctx))
    ? lastChecks
    : undefined;
}

/** Before a request's first change, finds out which tests already fail. */
export async function recordBaseline(ctx: ToolContext): Promise<void> {
  const { spec, call, conversation } = ctx;
  const { changed, baseline } = conversation.state.requestState;
  if (!spec.excusesOldFailures || spec.dryRun || call.begun || changed || baseline) return;
  const command = await checkCommand(ctx);
  if (!command) return;
  let checks = await currentChecks(ctx, command);
  if (!checks) {
    const text = `Running \`${oneLine(command, 60)}\` first, to see whether anything already fails.`;
    conversation.add({ type: 'notice', text });
    ({ checks } = await runAndSummarise(ctx, command, true));
  }
  conversation.add({ type: 'baseline', checks });
  await discardProcess(ctx, true);
}

/** Runs the project's checks. Returns undefined if it has none. */
export async function runChecks(ctx: ToolContext): Promise<ToolOutput | undefined> {
  const command = await checkCommand(ctx);
  if (!command) return undefined;
  if (isDryRun(ctx)) return { output: wouldRun(command) };
  const ran = { effect: 'tested', ranCommand: true } as const;
  if (!ctx.spec.excusesOldFailures) return { ...(await execute(ctx, { command, isCheck: true })), ...ran };
  return { ...(await runAndSummarise(ctx, command)), ...ran };
}

/** What to compare a run of the checks with. Until the agent has changed something, every failure is old. */
export function baselineFor({ conversation }: ToolContext, now: CheckSummary): CheckSummary | undefined {
  const { changed, baseline } = conversation.state.requestState;
  return changed ? baseline : now;
}

export const run_test = tool("Runs the project's checks.", {}, async (_, ctx) => {
  const result = await runChecks(ctx);
  if (!result)
    throw new ToolError('This project has no known way to run tests. Add one, or use run_command.');
  const old = result.checks && describeOldFailures(baselineFor(ctx, result.checks), result.checks);
  return old ? { ...result, output: `${result.output}\n[${old}]` } : result;
});

export const run_build = tool('Builds the project.', {}, async (_, ctx) => {
  const command = await buildOf(ctx.spec);
  if (!command) throw new ToolError('This project has no known way to build. Use run_test or run_command.');
  if (isDryRun(ctx)) return wouldRun(command);
  return { ...(await execute(ctx, { command, isCheck: true })), ranCommand: true };
});
