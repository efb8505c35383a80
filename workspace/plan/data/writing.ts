import type { PlanStatus, Task } from '../../../domain/plan/task.ts';
import { chooseStatusWord } from '../fields/status-words.ts';
import type { NewTask } from '../format.ts';
import { nextId } from '../identity.ts';
import type { TextEdit } from '../text-edits.ts';
import type { FieldReader, TaskFieldName } from './fields.ts';
import type { DataSyntax, DataValue, ListNode, Scalar } from './node.ts';
import { statusOf, subtasksOf, TASK_MASTER_WORDS } from './task-master.ts';

/** Edits a JSON or YAML task list, using the keys and status words that the plan already uses. */
export class ListWriter {
  private readonly words: string[];

  constructor(
    private readonly syntax: DataSyntax,
    private readonly entries: readonly FieldReader[],
    /** The key for a status in a plan that has none yet. */
    private readonly fallbackKey: 'status' | 'completed' | 'passes',
    private readonly isTaskMaster: boolean,
  ) {
    this.words = [...new Set(entries.map((fields) => fields.text('status')).filter(Boolean))];
  }

  private wordFor(status: PlanStatus): string {
    return this.isTaskMaster ? TASK_MASTER_WORDS[status] : chooseStatusWord(status, this.words);
  }

  private keyOf(field: TaskFieldName): string | undefined {
    return this.entries.find((fields) => fields.entry(field))?.entry(field)?.key;
  }

  /** Chooses the key under which to write the status of a task that has none yet. */
  private defaultStatusKey(): { field: 'status' | 'done'; key: string } {
    const [word, flag] = [this.keyOf('status'), this.keyOf('done')];
    if (word || flag) return word ? { field: 'status', key: word } : { field: 'done', key: flag ?? '' };
    return { field: this.fallbackKey === 'status' ? 'status' : 'done', key: this.fallbackKey };
  }

  /** Sets a task's status. Its subtasks that have a status are finished and reopened with it. */
  status(fields: FieldReader, status: PlanStatus): TextEdit[] {
    const isDone = (one: FieldReader): boolean => statusOf(one) === 'done' || one.flag('done') === true;
    const follows = (subtask: FieldReader): boolean =>
      status === 'done'
        ? !isDone(subtask) && statusOf(subtask) !== 'skipped'
        : status === 'todo' && isDone(fields) && isDone(subtask);
    const subtasks = subtasksOf(fields).filter(
      (subtask) =>
        (this.isTaskMaster || subtask.entry('status') || subtask.entry('done')) && follows(subtask),
    );
    return [fields, ...subtasks].flatMap((one) => this.ownStatus(one, status));
  }

  private ownStatus(fields: FieldReader, status: PlanStatus): TextEdit[] {
    const set = (field: TaskFieldName, key: string, value: Scalar): TextEdit => {
      const entry = fields.entry(field);
      return entry && !entry.inherited
        ? this.syntax.replace(entry.value, value)
        : this.syntax.insert(fields.map, key, value);
    };
    const setFlag = (field: TaskFieldName, key: string, value: boolean): TextEdit[] =>
      (fields.flag(field) ?? false) === value ? [] : [set(field, fields.entry(field)?.key ?? key, value)];

    const flagged = fields.flag('done') !== undefined;
    const usual = fields.entry('status') || flagged ? undefined : this.defaultStatusKey();
    const wordKey = fields.entry('status')?.key ?? (usual?.field === 'status' ? usual.key : undefined);
    return [
      ...(wordKey ? [set('status', wordKey, this.wordFor(status))] : []),
      ...(flagged || usual?.field === 'done' ? setFlag('done', usual?.key ?? '', status === 'done') : []),
      // A boolean "done" field cannot express skipped or blocked, so those statuses get their own keys.
      ...(['skipped', 'blocked'] as const).flatMap((name) =>
        setFlag(name, name, !wordKey && status === name),
      ),
    ];
  }

  /**
   * Adds a clarification under a new key. Like every key that ralph does not use, it is passed on in the
   * prompt.
   */
  clarify({ map }: FieldReader, text: string): TextEdit {
    const earlier = map.entries.filter(({ key }) => key.startsWith('clarification')).length;
    return this.syntax.insert(map, earlier === 0 ? 'clarification' : `clarification${earlier + 1}`, text);
  }

  add(list: ListNode, tasks: readonly Task[], task: NewTask): TextEdit {
    const idNode = this.entries.at(-1)?.entry('id')?.value;
    const id =
      task.id ??
      ((idNode && !task.parent) || tasks.length === 0
        ? (nextId(tasks.map((other) => other.id)) ?? `${this.isTaskMaster ? '' : 'T'}${tasks.length + 1}`)
        : undefined);
    const asId = (text: string): Scalar =>
      idNode?.kind === 'scalar' && typeof idNode.value === 'number' && /^[1-9]\d*$/.test(text)
        ? Number(text)
        : text;
    // In a plan without ids, tasks refer to each other by title.
    const reference = (other: string): Scalar =>
      idNode ? asId(other) : (tasks.find((one) => one.id === other)?.title ?? other);
    const titleKey = this.keyOf('title') ?? this.keyOf('description') ?? 'title';
    const { field, key } = this.defaultStatusKey();
    const last = (name: TaskFieldName, of: (one: Task) => number | null): number | undefined =>
      this.entries.some((fields) => /^\d+$/.test(fields.texts(name).join()))
        ? ((task.parent && of(task.parent)) ??
          tasks.reduce((most, one) => Math.max(most, of(one) ?? 0), 0) + 1)
        : undefined;

    const members: [string, DataValue | undefined][] = [
      [this.keyOf('id') ?? 'id', id && asId(id)],
      [titleKey, task.title],
      [key, field === 'status' ? this.wordFor('todo') : false],
      [
        [this.keyOf('description'), this.keyOf('notes')].find((name) => name && name !== titleKey) ??
          (this.isTaskMaster ? 'description' : 'notes'),
        task.notes ?? (this.isTaskMaster ? task.title : undefined),
      ],
      [
        this.keyOf('parentId') ?? (this.syntax.name === 'yaml' ? 'parent' : 'parentId'),
        task.parent && reference(task.parent.id),
      ],
      [this.keyOf('priority') ?? '', last('priority', (one) => one.priority)],
      [this.keyOf('stage') ?? '', last('stage', (one) => one.stage)],
      [
        this.keyOf('dependsOn') ??
          (this.isTaskMaster ? 'dependencies' : this.syntax.name === 'yaml' ? 'depends_on' : 'dependsOn'),
        task.dependsOn?.map(reference) ?? (this.isTaskMaster ? [] : undefined),
      ],
      [this.keyOf('verify') ?? (this.syntax.name === 'yaml' ? 'verify' : 'validation'), task.verify],
    ];
    return this.syntax.append(
      list,
      Object.fromEntries(members.filter((member): member is [string, DataValue] => member[1] !== undefined)),
    );
  }
}
