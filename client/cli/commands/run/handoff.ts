import { EXIT, messageOf, UserError } from '../../../api/errors.ts';
import { eventLines } from '../../../api/format/events.ts';
import { listed, oneLine, shellQuote, withFullStop } from '../../../api/format/index.ts';
import { REVIEW_IN_NEW_CHAT } from '../../../api/handoff/find-task.ts';
import { type HandedIn, handIn } from '../../../api/handoff/hand-in.ts';
import { preparePrompt } from '../../../api/handoff/prompt.ts';
import { openTask } from '../../../api/handoff/take-over.ts';
import { awaitVerdict } from '../../../api/handoff/verdict.ts';
import { finishManualTask } from '../../../api/plan/edit.ts';
import { checkoutOf, type GlobalOptions } from '../../options.ts';
import { paint, plain, print, printJson, say } from '../../output/terminal.ts';

interface HandInFlags {
  plan?: string;
  verify?: string;
}

export async function prompt(
  globals: GlobalOptions,
  name: string | undefined,
  { copy, ...flags }: HandInFlags & { copy?: boolean },
): Promise<undefined> {
  const prepared = await preparePrompt(checkoutOf(globals), { cwd: globals.cwd, ...flags }, name, say);
  const { taskId, prompt, waiting, role } = prepared;
  if (copy)
    await (await import('clipboardy')).default.write(prompt).catch((error) => {
      throw new UserError(
        `Cannot use the clipboard: ${oneLine(messageOf(error).split('\n')[0] ?? '')}`,
        'Leave out --copy to print the prompt.',
      );
    });
  if (globals.json) return void printJson(prepared);
  if (!copy) print(plain(prompt));
  const next =
    role === 'review'
      ? "It is a reviewer's prompt, so give it to a new chat, not the one that did the work."
      : waiting
        ? 'The run waits for its answer.'
        : `What changes in this checkout from now on is its work; then run \`ralph task done ${shellQuote(taskId)}\`.`;
  say(`${copy ? 'Copied' : 'That is'} the prompt for ${taskId}. ${next}`);
  return undefined;
}

const FILES_SHOWN = 30;

export async function open(globals: GlobalOptions, name: string): Promise<undefined> {
  const opened = await openTask(checkoutOf(globals), say, name, globals.originalCwd ?? globals.cwd);
  if (globals.json) return void printJson(opened);
  const { taskId, path, conflicts, setupProblem } = opened;
  const id = shellQuote(taskId);
  // Only the path goes to stdout, so that `cd "$(ralph task open T2)"` works.
  print(plain(path));
  if (setupProblem) say(setupProblem);
  if (conflicts.length > 0)
    say(
      `The work conflicts with what has landed since. Resolve the markers in ${listed(conflicts, FILES_SHOWN)}.`,
    );
  say(
    `Work in that folder; \`git diff HEAD\` shows what is there. Then land it with \`ralph task done ${id}\`, or hand it back with \`ralph requeue ${id}\`.`,
  );
  return undefined;
}

function openingLines({ taskId, files, leftOut, reviewer, folder }: HandedIn): string[] {
  return [
    files.length > 0 &&
      `Taken as the work of ${taskId}${folder ? ` from ${folder}` : ''}: ${listed(files, FILES_SHOWN)}.`,
    leftOut.length > 0 && `Left out, because they are not staged: ${listed(leftOut, FILES_SHOWN)}.`,
    reviewer !== null && `The reviewer, if the work needs one: ${reviewer}.`,
  ].filter((line) => line !== false);
}

export async function done(
  globals: GlobalOptions,
  name: string,
  flags: HandInFlags & { all?: boolean; noReview?: boolean },
): Promise<number> {
  const checkout = checkoutOf(globals);
  const manual = await finishManualTask({ cwd: globals.cwd, plan: flags.plan }, name);
  if (manual) {
    const message = `${manual.id} is marked done in the plan. No check ran, because the task is meant for a person.`;
    if (globals.json) printJson({ ...manual, done: true, files: [], leftOut: [], message });
    else print(plain(message));
    return EXIT.done;
  }
  const handed = await handIn(checkout, { cwd: globals.cwd, ...flags }, name, say);
  const { taskId, ownRun, overlap, files, leftOut, branch, noReviewer } = handed;
  if (overlap) {
    const message = `${taskId} is not done: ${overlap}.`;
    if (globals.json) printJson({ id: taskId, done: false, files, leftOut, message });
    else print(plain(message));
    return EXIT.needsPerson;
  }
  if (!globals.json) print(...openingLines(handed).map(plain));
  const { outcome, task, status, ending, conflicts, approvable } = await awaitVerdict(checkout, handed, {
    say,
    show(events) {
      if (!globals.json) print(...events.flatMap((event) => eventLines(event, { paint })));
    },
  });
  if (outcome === 'awaits_review') {
    const message = `${taskId} has passed its checks, and waits for a review. ${REVIEW_IN_NEW_CHAT}`;
    if (globals.json) printJson({ ...task, done: false, files, leftOut, message });
    else print(plain(message));
    return EXIT.workLeft;
  }
  const landed = outcome === 'landed';
  const id = shellQuote(taskId);
  const handInAgain = `run \`ralph task done ${id}\` again`;
  const approve = `\`ralph approve ${id}\``;
  const again =
    ending?.reason === 'provider'
      ? `Fix the reviewer's agent or set another under [review], then ${handInAgain}. With --no-review the work lands as unproved.`
      : !approvable
        ? `${conflicts ? `Run \`ralph task open ${id}\` to merge that into your folder, resolve the conflicts` : 'Fix that'}, then ${handInAgain}.`
        : noReviewer
          ? `A person can look at the work and land it with ${approve}. Or set a provider under [review] and ${handInAgain}; with --no-review the work lands as unproved.`
          : `Fix that and ${handInAgain}. Or a person can look at the work and land it with ${approve}.`;
  const apart = branch && `It is on the run's branch ${branch}; your files stay as they are.`;
  const message = landed
    ? [
        `${taskId} is done${task?.proof === 'unproved' ? ', but unproved' : ''}.`,
        status.undelivered ?? apart,
        !ownRun && !ending && 'The run goes on; watch it with `ralph attach`.',
        ownRun &&
          status.tasks.some((one) => one.status === 'todo') &&
          'Continue with the other tasks with `ralph resume`.',
      ]
        .filter(Boolean)
        .join(' ')
    : `${taskId} is not done: ${withFullStop((outcome === 'refused' && task?.reason) || ending?.message || 'it was refused')} ${again}`;
  if (globals.json) printJson({ ...task, done: landed, files, leftOut, message });
  else print(plain(message));
  return landed ? EXIT.done : EXIT.needsPerson;
}
