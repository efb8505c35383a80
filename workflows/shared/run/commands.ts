import {
  ApplicationFailure,
  CancellationScope,
  condition,
  defineSignal,
  defineUpdate,
  setDefaultSignalHandler,
  setHandler,
} from '@temporalio/workflow';
import { applyCommand } from '../../../domain/run/apply-command.ts';
import {
  COMMAND_REJECTED,
  COMMANDS,
  type Command,
  type CommandResult,
  PLAIN_SIGNALS,
  type Rejection,
  rejectionOf,
  type SignedCommand,
} from '../../../domain/run/commands.ts';
import { isSignedObject, isUnsigned } from '../../../domain/run/signed-payload.ts';
import { commandEvents } from '../../../domain/run/workflow-events.ts';
import { oneLine } from '../../../domain/text.ts';
import type { Run } from './run.ts';

/** Far more commands than a person gives to one run. */
const COMMAND_IDS_KEPT = 2000;
/** The longest that a command waits for the run to act on it. A git hook can block the run for longer. */
const REACTION_TIMEOUT_MS = 5000;

export function handleCommands(run: Run): void {
  for (const kind of Object.keys(COMMANDS) as Command['kind'][])
    setHandler(defineUpdate<CommandResult, [SignedCommand]>(kind), (signed) => handleUpdate(run, signed), {
      description: `${COMMANDS[kind]} Only ralph can send this Update.`,
      validator(signed) {
        const rejection = validate(run, kind, signed);
        if (rejection) throw ApplicationFailure.nonRetryable(rejection, COMMAND_REJECTED, rejection);
      },
    });
  for (const kind of PLAIN_SIGNALS)
    setHandler(defineSignal<[unknown]>(kind), (payload) => handleSignal(run, kind, payload), {
      description: COMMANDS[kind],
    });
  setDefaultSignalHandler((name) =>
    run.reportIgnored(
      `The signal "${oneLine(name, 40)}" was ignored. The signals are ${PLAIN_SIGNALS.join(', ')}.`,
    ),
  );
}

function validate(run: Run, kind: Command['kind'], signed: SignedCommand): Rejection | undefined {
  if (!isSignedObject(signed) || signed.command?.kind !== kind) return 'unsigned';
  if (signed.runId !== run.state.runId) return 'other_run';
  if (run.commandIds.includes(signed.id)) return 'repeated';
  return rejectionOf(run.state, signed.command);
}

/** Returns once the command's effect is published, so that the caller's next read of the status shows it. */
async function handleUpdate(run: Run, { command, id }: SignedCommand): Promise<CommandResult> {
  // Replaying `wake` is harmless, and every plan edit sends one.
  if (command.kind !== 'wake') run.commandIds.push(id);
  run.commandIds.splice(0, run.commandIds.length - COMMAND_IDS_KEPT);
  apply(run, command);
  const hasReacted = (): boolean =>
    run.mainLine !== 'deciding' && !(run.mainLine === 'sleeping' && run.woken);
  // A pause or a new limit is complete at once. The other commands take effect in the main loop's next pass.
  if (command.kind !== 'pause' && command.kind !== 'limit')
    await CancellationScope.nonCancellable(() => condition(hasReacted, REACTION_TIMEOUT_MS));
  await run.publish({ urgent: true });
  return { activeAgents: run.state.active.length };
}

/** A signal needs no signature, so nothing but a task id is read from it. */
function handleSignal(run: Run, kind: (typeof PLAIN_SIGNALS)[number], payload: unknown): void {
  const body = isUnsigned(payload) ? payload.unsigned : payload;
  const id = typeof body === 'object' && body !== null && 'taskId' in body ? body.taskId : undefined;
  run.signalNotice = undefined;
  if (kind !== 'requeue' && kind !== 'skip') apply(run, { kind });
  else if ((typeof id === 'string' && id.length <= 200) || typeof id === 'number')
    apply(run, { kind, taskId: String(id) });
  else
    run.reportIgnored(`The signal "${kind}" was ignored, because its input must be like {"taskId": "T2"}.`);
}

function apply(run: Run, command: Command): void {
  const state = applyCommand(run.state, command);
  if (state === run.state) return;
  run.update(state, commandEvents(run.state, state));
  run.woken = true;
}
