import { DEFAULT_POINTS, errorAt, NORMAL_PRIORITY, newTask, type Task } from '../../../domain/plan/task.ts';
import { oneLine } from '../../../domain/text.ts';
import { commandInField, commandInSentence, joinCommands } from '../fields/check-commands.ts';
import { isUndecidedStatus, UNDECIDED_STATUS } from '../fields/people.ts';
import { parsePoints, parsePriority } from '../fields/priority-and-size.ts';
import {
  normalizeKey,
  parseStatusWord,
  STATUS_HELP,
  type StatedStatus,
  statusFields,
} from '../fields/status-words.ts';
import type { FieldReader } from './fields.ts';

/**
 * Converts one entry of a task list to a task. A missing id is left empty, and references are not resolved
 * yet.
 */
export function readEntry(fields: FieldReader): Task {
  const line = fields.lineAt(fields.map.start);
  const description = fields.texts('description').join('\n');
  const heading = fields.text('title');
  const title = oneLine(heading || (description.split('\n')[0] ?? ''), 300);
  if (!title) fields.problems.push(errorAt(line, 'this task has no "title"'));
  const { verify, criteria } = readChecks(fields);
  const stage = Number(fields.text('stage'));
  const task = newTask({
    id: fields.text('id'),
    title,
    line,
    ...statusFields(readStatus(fields)),
    priority: parsePriority(fields.texts('priority').join()) ?? NORMAL_PRIORITY,
    points: parsePoints(fields.texts('size').join()) ?? DEFAULT_POINTS,
    stage: stage > 0 ? stage : null,
    parallel: stage > 0,
    dependsOn: fields.references('dependsOn'),
    parentId: fields.text('parentId') || null,
    verify,
    acceptance: [...fields.texts('acceptance'), ...criteria],
    constraints: fields.texts('constraints'),
    context: fields.texts('context'),
    files: fields.texts('files'),
    blocker: fields.texts('blocker').join('; ') || null,
    crew: fields.texts('crew')[0] ?? null,
    documentationOnly: fields.texts('mode').some((mode) => normalizeKey(mode) === 'documentation'),
  });
  const unabridged = [heading, description].filter((text) => text.replace(/\s+/g, ' ') !== title);
  task.description = [...unabridged, ...fields.texts('notes'), ...fields.rest()].filter(Boolean).join('\n\n');
  return isUndecidedStatus(fields.text('status') ?? '') ? { ...task, ...UNDECIDED_STATUS } : task;
}

function readStatus(fields: FieldReader): StatedStatus {
  const entry = fields.entry('status');
  const word = fields.text('status');
  const stated = word ? parseStatusWord(word) : undefined;
  if (entry && word && !stated && !isUndecidedStatus(word))
    fields.refuse(entry, `is "${oneLine(word, 40)}"; ${STATUS_HELP}`);

  const flag = fields.entry('done');
  const done = fields.flag('done');
  if (flag && done === undefined && !stated) fields.refuse(flag, 'must be true or false');
  if (entry && flag && stated && done !== undefined && done !== (stated === 'done') && stated !== 'skipped') {
    fields.refuse(
      entry,
      `is "${word}", which contradicts "${flag.key}" on line ${fields.lineAt(flag.start)}`,
    );
  }
  const [flagged] = (['skipped', 'blocked', 'started'] as const).filter((name) => fields.flag(name));
  if (stated && stated !== 'todo') return stated;
  return done ? 'done' : (flagged ?? 'todo');
}

/** A check is a command, a sentence, `{command, expect}`, or a list of these. */
function readChecks(fields: FieldReader): { verify: string | null; criteria: string[] } {
  const node = fields.entry('verify')?.value;
  const commands: string[] = [];
  const criteria: string[] = [];
  for (const item of node?.kind === 'list' ? node.items : node ? [node] : []) {
    const check = item.kind === 'map' ? fields.nested(item) : undefined;
    const given = check?.texts('command').join(' && ');
    const expected = check?.texts('expect').join('; ');
    const text = given ? `\`\` ${given} \`\`${expected ? `: ${expected}` : ''}` : fields.words(item);
    const command = given
      ? expected && !given.includes('\n')
        ? commandInSentence(text)
        : given
      : check
        ? null
        : commandInField(text);
    if (command) commands.push(command);
    if (text && command !== text && (expected || !given)) criteria.push(text.replace(/^`` (.*?) ``/, '`$1`'));
  }
  return { verify: joinCommands(commands), criteria };
}
